//! How a task ends early, so that `?` covers both Esc and a failure.

use crate::problem::Problem;

pub type Outcome<T = ()> = Result<T, Stop>;

pub enum Stop {
    /// The user backed out, or has already been told why.
    Dismissed,
    Failed(Problem),
}

impl<E: Into<Problem>> From<E> for Stop {
    fn from(error: E) -> Self {
        Self::Failed(error.into())
    }
}
