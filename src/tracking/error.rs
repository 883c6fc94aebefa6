//! Why a baseline, fetch or resync did not happen.

use crate::auth::AuthError;
use crate::dataverse::{DataverseError, Reason, Refusal};
use crate::model::{ENABLE_STEPS, History, LinkAge, User, text};
use crate::problem::{Hinted, Remedy};
use crate::session::SessionError;

#[derive(Debug, thiserror::Error)]
pub enum TrackingError {
    #[error("Cancelled.")]
    Cancelled,
    #[error("Change tracking is off for {table}.")]
    TrackingOff { table: String, advice: &'static str, has_modifiedon: bool },
    #[error("{0} has no modifiedon column to poll.")]
    NoModifiedOn(String),
    #[error("The service sent no delta link, with labels or without, so nothing was kept.")]
    NoDeltaLink,
    #[error("{}", dead_link(.refusal, *.age))]
    DeadLink { refusal: Refusal, age: Option<LinkAge> },
    /// For a reason that is not known to mean expiry, as F&O's is not.
    #[error("The link was refused, and is kept. {0}")]
    LinkRefused(Refusal),
    #[error("Row versions have gone backwards, so the environment may have been restored from a backup.")]
    VersionsWentBack,
    #[error("{last} fetched last, and you are {now}. {risk}.")]
    OtherUser { last: String, now: String, risk: &'static str },
    #[error("The column {property} no longer exists ({}).", .refusal.evidence())]
    ColumnGone { property: String, refusal: Refusal },
    #[error("{table}{} could not be asked. {source}", and_others(*.others))]
    QuietTables { table: String, others: u64, source: DataverseError },
    #[error(transparent)]
    Dataverse(#[from] DataverseError),
    #[error(transparent)]
    Session(#[from] SessionError),
}

fn dead_link(refusal: &Refusal, age: Option<LinkAge>) -> String {
    let evidence = refusal.evidence();
    if refusal.reason() == Reason::InvalidArgument {
        return format!("The service does not accept the delta link's token ({evidence}).");
    }
    let Some(age) = age else { return format!("The delta link has expired ({evidence}).") };
    let old = text::duration(age.age);
    let kept = text::count(age.retention_days.into(), "day");
    if age.is_past_retention() {
        format!("The delta link has expired: it is {old} old, and changes are kept for {kept} ({evidence}).")
    } else {
        format!(
            "The delta link has expired, though not from age: it is {old} old, and changes are kept for {kept}. A \
             change to the table's definition can do that ({evidence})."
        )
    }
}

fn and_others(others: u64) -> String {
    if others == 0 { String::new() } else { format!(" and {}", text::count(others, "other quiet table")) }
}

impl TrackingError {
    /// `None` where it makes no difference who reads the tracker's table.
    pub fn for_other_user(history: &History, user: &User) -> Option<Self> {
        let last = &history.fetched_by;
        let risk = history.tracker.depends_on_user().filter(|_| last.id != user.id)?;
        Some(Self::OtherUser { last: last.label(), now: user.label(), risk })
    }

    /// Puts a refusal in terms of the tracker whose request it answers. `age` is given for a delta link.
    pub fn explained(self, age: Option<LinkAge>) -> Self {
        let Self::Dataverse(DataverseError::Refused(refusal)) = self else { return self };
        match (refusal.reason(), age) {
            (Reason::UnknownProperty(property), _) => Self::ColumnGone { property, refusal },
            (Reason::LinkExpired | Reason::InvalidArgument, Some(_)) => Self::DeadLink { refusal, age },
            (Reason::NotFound | Reason::Other, Some(_)) => Self::LinkRefused(refusal),
            _ => DataverseError::Refused(refusal).into(),
        }
    }

    /// Whether the same request may well work later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Dataverse(DataverseError::Refused(refusal)) | Self::LinkRefused(refusal) if refusal.status == 500 => {
                true
            }
            Self::Dataverse(error) => error.is_transient(),
            Self::Session(error) => matches!(error, SessionError::Busy),
            _ => false,
        }
    }

    /// Whether only a person can cure it, so that a watch has no reason to ask again.
    pub fn needs_a_person(&self) -> bool {
        matches!(self.remedy(), Some(Remedy::SignIn | Remedy::Resync | Remedy::DropColumn(_) | Remedy::AcceptUser))
            || matches!(self, Self::Dataverse(DataverseError::SignIn(AuthError::FixedTokenRejected)))
    }

    pub(super) fn invalidates_link(&self) -> bool {
        match self {
            Self::Dataverse(error) => error.invalidates_link(),
            _ => matches!(self, Self::DeadLink { .. } | Self::ColumnGone { .. } | Self::VersionsWentBack),
        }
    }

    pub(super) fn is_unexplained(&self) -> bool {
        match self {
            Self::Dataverse(error) => error.is_unexplained(),
            _ => matches!(self, Self::LinkRefused(_)),
        }
    }
}

impl Hinted for TrackingError {
    fn hint(&self) -> String {
        const RESYNC: &str = "A resync lists what changed in the gap and takes a new link. All history is kept.";
        match self {
            Self::Cancelled => "Every finished fetch and the delta link are intact.".into(),
            Self::TrackingOff { advice, has_modifiedon: true, .. } => {
                format!("{advice} Without it, use --mode compare or --mode modifiedon.")
            }
            Self::TrackingOff { advice, .. } => format!("{advice} Without it, use --mode compare."),
            Self::NoModifiedOn(_) => "Use the mode compare, or change tracking.".into(),
            Self::NoDeltaLink => format!("Change tracking may be off for this table. {ENABLE_STEPS}"),
            Self::DeadLink { .. } => RESYNC.into(),
            Self::LinkRefused(_) => {
                "Try again later. If it stays refused, you can choose to replace it: a resync then lists what changed \
                 in the gap, but cannot tell what the feed missed."
                    .into()
            }
            Self::VersionsWentBack => format!("Nothing of this fetch was kept. {RESYNC}"),
            Self::OtherUser { last, .. } => {
                format!("Nothing was fetched. Sign in as {last}, or confirm that you want to go on as yourself.")
            }
            Self::ColumnGone { .. } => "Drop the column and resync. Its earlier values stay in the history.".into(),
            Self::QuietTables { source, .. } => format!("{} The next fetch asks from the same place.", source.hint()),
            Self::Dataverse(error) => error.hint(),
            Self::Session(error) => error.hint(),
        }
    }

    fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::DeadLink { .. } | Self::VersionsWentBack => Some(Remedy::Resync),
            Self::OtherUser { .. } => Some(Remedy::AcceptUser),
            Self::LinkRefused(_) => Some(Remedy::TryResync),
            Self::ColumnGone { property, .. } => Some(Remedy::DropColumn(property.clone())),
            Self::Dataverse(error) => error.remedy(),
            _ => None,
        }
    }
}
