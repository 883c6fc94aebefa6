//! Reading a session far enough to show it, and saving what was read of it afterwards.

use tokio::sync::oneshot;

use super::memory::Memory;
use super::screen::{Exit, Explorer};
use super::session::OpenSession;
use crate::background::blocking;
use crate::query::Tables;
use crate::session::{Session, SessionError, library};
use crate::tui::kit::{self, Job, Outcome, Ui};
use crate::tui::screens::access::Access;
use crate::tui::screens::demo::Demos;
use crate::workspace::{Events, Workspace};

pub struct Opened {
    pub workspace: Workspace,
    pub events: Events,
}

/// Shows the explorer until the user leaves it.
pub async fn run(ui: &Ui, demos: &Demos, Opened { workspace, events }: Opened) -> Outcome<Exit> {
    let file = workspace.file().clone();
    let home = ui.home();
    let path = file.path.clone();
    let read = move || {
        let reader = Session::open(&path)?;
        library::note_use(&home, &path);
        Ok::<_, SessionError>((
            reader.histories()?,
            Memory::load(&reader)?,
            reader.last_user()?,
            reader.coverage()?,
            reader,
        ))
    };
    let (histories, saved, last_user, coverage, reader) = ui.wait_blocking("Opening the session", read).await?;
    let access = Access::for_workspace(workspace.clone(), last_user.map(|user| user.id), demos);
    let session = OpenSession::new(
        workspace,
        access,
        reader,
        Tables::new(histories).in_zone(ui.platform().zone.clone()),
        coverage,
    );

    let (sender, left) = oneshot::channel();
    let exit =
        kit::ask(ui, |answer| Explorer::new(session, events, saved.clone(), sender, answer), async |exit| Ok(exit))
            .await;
    let memory = left.await.unwrap_or_else(|_| saved.clone());
    if memory != saved {
        ui.hold(Job::new("Closing the session").without_cancel(), blocking(move || memory.save(&file))).await;
    }
    exit
}
