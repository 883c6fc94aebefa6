//! The generated pages of the manual. `UPDATE_DOCS=1 cargo test docs` rewrites them.

use std::fmt::Write;
use std::path::Path;

use clap::CommandFactory;

fn assert_current(page: &str, expected: &str) {
    let path = Path::new(env!("CARGO_MANIFEST_DIR")).join("docs").join(page);
    if std::env::var_os("UPDATE_DOCS").is_some() {
        std::fs::write(&path, expected).unwrap();
    }
    assert_eq!(
        std::fs::read_to_string(path).unwrap(),
        expected,
        "{page} is stale: run `UPDATE_DOCS=1 cargo test docs`"
    );
}

#[test]
fn the_key_list_is_current() {
    let intro = "# Keys\n\n<!-- Generated from the screens' bindings by tests/it/docs.rs. -->\n\n\
        Arrows, `PgUp`, `PgDn`, `Home`, `End`, the wheel and a click move in every list. In a text field, letters are \
        text, so use a key's second form. `Ctrl+C` cancels running work; when there is none, pressing it twice quits. \
        The terminal of VS Code keeps `Ctrl+P`, `Ctrl+F`, `Ctrl+Q`, `F1`, `F3` and `F5` for itself, so each of those has a \
        second form too. `Ctrl+V`, `Shift+Insert` and a right click paste.\n";
    assert_current("keys.md", &format!("{intro}{}", dvdelta::tui::key_reference()));
}

#[test]
fn the_command_reference_is_current() {
    let mut page = "# Commands\n\n<!-- Generated from the command line's help by tests/it/docs.rs. -->\n\n\
        Data goes to stdout, and progress and messages to stderr. Without a terminal, no command waits for input, \
        except `login` and `environments --discover`, which wait for the sign-in that they print.\n\n\
        A table or column may be given by logical, schema, Web API or display name, in any letter case. A list may be a \
        pasted `$select=a,b` or FetchXML, or use semicolons or line breaks. A token or a link, also a relative one, may \
        stand among other text, such as a line of a log. Put a `$select`, a token or a link in single quotes.\n"
        .to_owned();
    let mut root = dvdelta::cli::Arguments::command().term_width(110).disable_help_subcommand(true);
    root.build();
    for mut command in std::iter::once(root.clone()).chain(root.get_subcommands().cloned()) {
        let help = command.render_help().to_string();
        let help: Vec<&str> = help.lines().map(str::trim_end).collect();
        write!(page, "\n## {}\n\n```text\n{}\n```\n", command.get_name(), help.join("\n")).unwrap();
    }
    assert_current("commands.md", &page);
}
