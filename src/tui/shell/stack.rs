//! The open screens. Only the top one gets input, but the tasks of all go on.

use std::task::{Context, Poll};

use crate::tui::kit::{AnyScreen, Chrome, Pace, Ui};

/// The first screen never closes.
pub struct Stack(Vec<Box<dyn AnyScreen>>);

impl Stack {
    pub fn new(ui: &Ui) -> Self {
        Self(ui.take_opened())
    }

    pub fn top(&mut self) -> &mut dyn AnyScreen {
        let top = self.0.len() - 1;
        &mut *self.0[top]
    }

    pub fn poll(&mut self, task: &mut Context<'_>) -> Poll<()> {
        let replied = self.0.iter_mut().any(|screen| screen.poll(task).is_ready());
        if replied { Poll::Ready(()) } else { Poll::Pending }
    }

    /// Opens and closes screens, and lets each start what it needs.
    pub fn update(&mut self, ui: &Ui, quitting: bool) {
        self.0.extend(ui.take_opened());
        if self.0.extract_if(1.., |screen| quitting || screen.is_closed()).count() > 0 {
            ui.redraw();
        }
        self.0.iter_mut().for_each(|screen| screen.update());
    }

    pub fn pace(&self) -> Pace {
        self.0.iter().map(|screen| screen.pace()).max().unwrap_or(Pace::Still)
    }

    /// Returns whether there was any work.
    pub fn cancel_work(&mut self) -> bool {
        self.0.iter_mut().rfind(|screen| screen.pace() == Pace::Working).map(|screen| screen.cancel()).is_some()
    }

    pub fn chrome(&self, ui: &Ui) -> Chrome {
        let inherit = |below: Chrome, above: Chrome| Chrome {
            place: above.place.or(below.place),
            badges: if above.badges.is_empty() { below.badges } else { above.badges },
            activity: above.activity.or(below.activity),
            guidance: above.guidance.filter(|_| ui.top_dialog().is_none()),
        };
        self.0.iter().map(|screen| screen.chrome()).fold(Chrome::default(), inherit)
    }
}
