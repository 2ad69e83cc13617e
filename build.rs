fn main() {
    // The migrations and rules are embedded, and cargo would not notice a new one.
    println!("cargo:rerun-if-changed=migrations");
    println!("cargo:rerun-if-changed=rules");
}
