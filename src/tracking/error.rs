//! Why a baseline, fetch or resync did not happen.

use crate::dataverse::{DataverseError, Reason, Refusal};
use crate::model::{ENABLE_STEPS, LinkAge, text};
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
    #[error("The delta link was refused. {0}")]
    LinkRefused(Refusal),
    #[error("The column {property} no longer exists ({}).", .refusal.evidence())]
    ColumnGone { property: String, refusal: Refusal },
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
    let (old, kept) = (text::duration(age.age), text::count(age.retention_days.into(), "day"));
    if age.is_past_retention() {
        format!("The delta link has expired: it is {old} old, and changes are kept for {kept} ({evidence}).")
    } else {
        format!(
            "The delta link has expired, though not from age: it is {old} old, and changes are kept for {kept}. A \
             change to the table's definition can do that ({evidence})."
        )
    }
}

impl TrackingError {
    /// Puts a refusal in terms of the tracker whose request it answers. `age` is given for a delta link.
    pub fn explained(self, age: Option<LinkAge>) -> Self {
        let condemned = matches!(&self, Self::Dataverse(error) if error.invalidates_link());
        match self {
            Self::Dataverse(DataverseError::Refused(refusal)) if condemned => match (refusal.reason(), age) {
                (Reason::UnknownProperty(property), _) => Self::ColumnGone { property, refusal },
                (_, None) => DataverseError::Refused(refusal).into(),
                (Reason::LinkExpired | Reason::InvalidArgument, age) => Self::DeadLink { refusal, age },
                _ => Self::LinkRefused(refusal),
            },
            other => other,
        }
    }

    /// Whether trying again later may work, so that a watch goes on and a baseline keeps its pages.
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

    pub(super) fn invalidates_link(&self) -> bool {
        match self {
            Self::Dataverse(error) => error.invalidates_link(),
            _ => matches!(self, Self::DeadLink { .. } | Self::LinkRefused(_) | Self::ColumnGone { .. }),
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
            Self::LinkRefused(_) => format!("It may have expired. {RESYNC}"),
            Self::ColumnGone { .. } => "Drop the column and resync. Its earlier values stay in the history.".into(),
            Self::Dataverse(error) => error.hint(),
            Self::Session(error) => error.hint(),
        }
    }

    fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::DeadLink { .. } => Some(Remedy::Resync),
            Self::LinkRefused(_) => Some(Remedy::TryResync),
            Self::ColumnGone { property, .. } => Some(Remedy::DropColumn(property.clone())),
            Self::Dataverse(error) => error.remedy(),
            _ => None,
        }
    }
}
