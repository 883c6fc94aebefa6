//! Exporting from the explorer: what, to where, and whether to replace a file.

use std::path::PathBuf;
use std::sync::Arc;

use itertools::Itertools;

use super::Explorer;
use super::tab::Scope;
use crate::background::blocking;
use crate::export::{self, ExportError, Format, Options, Part, Source};
use crate::model::{History, KindSet, text};
use crate::problem::Problem;
use crate::session::{Session, library};
use crate::tui::app::App;
use crate::tui::errands::Work;
use crate::tui::overlay::{Choice, Menu, Prompt};
use crate::tui::screens::typed_path;
use crate::tui::widgets::Field;

#[derive(Clone)]
struct Order {
    sources: Vec<Source>,
    without_data: bool,
}

impl Explorer {
    fn what_is_shown(&self) -> Part {
        let (tab, only) = (self.tab(), Some(Arc::new(self.list.shown.iter().map(|item| item.version).collect())));
        match (tab.scope, tab.scope.snapshot()) {
            (_, Some(fetch)) => Part::Snapshot { fetch, only },
            (Scope::Net { from, to }, _) => Part::Net { from, to, kinds: tab.kinds, only },
            (Scope::Fetch(number), _) => Part::Changes { fetches: vec![number], kinds: tab.kinds, only },
            _ => Part::Changes {
                fetches: tab.history.fetches.iter().map(|it| it.number).collect(),
                kinds: tab.kinds,
                only,
            },
        }
    }
}

impl App {
    pub(in crate::tui) fn open_export_menu(&mut self) {
        let Some(explorer) = &self.explorer else { return };
        let (tab, name) = (explorer.tab(), library::name_of(&explorer.file.path));
        let number = tab.fetch().map_or(0, |fetch| fetch.number);
        let here = |part: Part| vec![Source { history: History::clone(&tab.history), part }];
        let changes = |fetches| Part::Changes { fetches, kinds: KindSet::ALL, only: None };
        let included = explorer
            .histories()
            .filter(|it| !it.fetches.is_empty() && (!it.tracker.paused || it.tracker.id == tab.history.tracker.id));
        let everything = included.map(|it| Source { part: Part::all_changes(it), history: it.clone() }).collect_vec();

        let choice = |label: String, note: &str, file: String, order: Order| {
            Choice::new(label, move |app| app.ask_where_to_export(&file, order.clone())).noting(note)
        };
        let data = |label: String, suffix: &str, sources| {
            let note = "As .xlsx, .csv or .jsonl, by the extension that you give.";
            choice(label, note, format!("{name} {suffix}.xlsx"), Order { sources, without_data: false })
        };
        let is_searching =
            explorer.list.search.as_ref().is_some_and(|search| search.running) || explorer.listing().is_none();
        let choices = vec![
            choice(
                "Report".into(),
                "One web page for a project manager or a customer: findings first, then the evidence.",
                format!("{name} report.html"),
                Order { sources: everything.clone(), without_data: false },
            ),
            choice(
                "Report without the data".into(),
                "The same with stand-ins for values, names and ids, and with no notes or URLs.",
                "dvdelta report.html".into(),
                Order { sources: everything.clone(), without_data: true },
            ),
            data(
                format!("What the list shows ({})", text::count(explorer.list.shown.len() as u64, "row")),
                "rows",
                here(explorer.what_is_shown()),
            )
            .unless(is_searching.then_some("the list is still being filled")),
            data(format!("Fetch {number}"), &format!("fetch {number}"), here(changes(vec![number])))
                .unless((number == 0).then_some("the baseline has no changes")),
            data("All fetches of all active tables".into(), "changes", everything),
            data(
                format!("The snapshot after fetch {number}"),
                "snapshot",
                here(Part::Snapshot { fetch: number, only: None }),
            ),
        ];
        self.open(Menu::new("Export", "", choices));
    }

    fn ask_where_to_export(&mut self, file: &str, order: Order) {
        let folder = std::env::current_dir().unwrap_or_default();
        let intro = format!(
            "The file to write: .xlsx, .csv, .jsonl, or .html for a report. Without a folder, it goes to {}",
            folder.display()
        );
        let file = file.to_owned();
        self.open(Prompt::new("Export", intro, Field::suggesting(&file), move |app, typed| {
            let mut path = typed_path(typed)?;
            if path.is_dir() {
                path.push(&file);
            } else if path.extension().is_none() {
                path.set_extension(PathBuf::from(&file).extension().unwrap_or_default());
            }
            Format::from_path(&path)?;
            app.export(path, order.clone(), false);
            Ok(())
        }));
    }

    fn export(&mut self, target: PathBuf, order: Order, overwrite: bool) {
        let Some(path) = self.explorer.as_ref().map(|explorer| explorer.file.path.clone()) else { return };
        let work = Work::holding("Exporting");
        let (meter, out, sources) = (Arc::clone(&work.export_progress), target.clone(), order.sources.clone());
        let options = Options { overwrite, without_data: order.without_data };
        let write = blocking(move || export::to_file(&Session::open(&path)?, &sources, &out, options, &meter));
        self.begin(work, write, move |app, exported| match exported {
            Ok(exported) => app.say(format!("Wrote {}. {}", target.display(), exported.notices.join(" "))),
            Err(ExportError::Cancelled) => app.say("Cancelled. No file was written."),
            Err(ExportError::Exists(_)) => {
                let intro = format!("{} already exists.", target.display());
                let replace = Choice::new("Replace it", move |app| app.export(target.clone(), order.clone(), true));
                app.open(Menu::confirming("Replace the file?", intro, "Keep it", replace));
            }
            Err(error) => app.complain(Problem::from(error)),
        });
    }
}
