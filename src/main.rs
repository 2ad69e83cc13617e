fn main() -> std::process::ExitCode {
    alma::main()
}
