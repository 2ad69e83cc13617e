//! Pretty-prints a document of records and minimizes it again.
extern crate jsonxf;

include!("seed.rs");
include!("records.rs");

fn main() {
    let (text, mut digest) = (records(2_000), 0usize);
    for _ in 0..60 {
        let pretty = jsonxf::pretty_print(&text).unwrap();
        digest += pretty.len() + jsonxf::minimize(&pretty).unwrap().len();
    }
    println!("{}", digest);
}
