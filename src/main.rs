fn main() -> std::process::ExitCode {
    routebench::command_line()
}
