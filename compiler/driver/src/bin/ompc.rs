fn main() -> std::process::ExitCode {
    ompc::main(ompc::Language::C)
}
