fn main() -> std::process::ExitCode {
    ompc::main(ompc::Language::Cxx)
}
