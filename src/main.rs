fn main() -> std::process::ExitCode {
    dvdelta::cli::main()
}
