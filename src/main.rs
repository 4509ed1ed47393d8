fn main() -> std::process::ExitCode {
    qwenaudio::cli::main()
}
