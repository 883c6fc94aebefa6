//! Terms joined by `and`, `or` and `not`.

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Expression<T> {
    Term(T),
    Not(Box<Self>),
    And(Vec<Self>),
    Or(Vec<Self>),
}

impl<T> Default for Expression<T> {
    fn default() -> Self {
        Self::And(Vec::new())
    }
}

impl<T> Expression<T> {
    pub(super) fn try_map<U, E>(&self, map: &mut impl FnMut(&T) -> Result<U, E>) -> Result<Expression<U>, E> {
        Ok(match self {
            Self::Term(term) => Expression::Term(map(term)?),
            Self::Not(inner) => Expression::Not(Box::new(inner.try_map(map)?)),
            Self::And(parts) => Expression::And(parts.iter().map(|part| part.try_map(map)).collect::<Result<_, E>>()?),
            Self::Or(parts) => Expression::Or(parts.iter().map(|part| part.try_map(map)).collect::<Result<_, E>>()?),
        })
    }

    pub fn matches(&self, test: impl Fn(&T) -> bool) -> bool {
        self.decide(&|term| Some(test(term))) == Some(true)
    }

    /// `test` gives `None` for a term that cannot be told yet. So does this, if the outcome depends on such a term.
    #[inline]
    pub fn decide(&self, test: &impl Fn(&T) -> Option<bool>) -> Option<bool> {
        match self {
            Self::Term(term) => test(term),
            Self::Not(inner) => inner.decide(test).map(|outcome| !outcome),
            Self::And(parts) => Self::decide_by_any(parts, false, test),
            Self::Or(parts) => Self::decide_by_any(parts, true, test),
        }
    }

    fn decide_by_any(parts: &[Self], decisive: bool, test: &impl Fn(&T) -> Option<bool>) -> Option<bool> {
        let mut outcome = Some(!decisive);
        for part in parts {
            match part.decide(test) {
                Some(decided) if decided == decisive => return Some(decisive),
                Some(_) => {}
                None => outcome = None,
            }
        }
        outcome
    }
}
