use pipelet_api::{Map, Text};

/// Which of a record's attributes a snapshot holds.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Demand {
    Only(Vec<Text>),
    All,
}

impl Default for Demand {
    fn default() -> Self {
        Self::Only(Vec::new())
    }
}

impl Demand {
    /// Past this many keys, picking them costs more than taking all.
    const MOST_KEYS: usize = 64;

    #[inline]
    pub(crate) fn is_nothing(&self) -> bool {
        matches!(self, Self::Only(keys) if keys.is_empty())
    }

    pub(crate) fn includes(&self, key: &str) -> bool {
        match self {
            Self::Only(keys) => keys.iter().any(|known| known == key),
            Self::All => true,
        }
    }

    pub(crate) fn add_key(&mut self, key: &str) {
        match self {
            _ if self.includes(key) => {}
            Self::Only(keys) if keys.len() < Self::MOST_KEYS => keys.push(key.into()),
            _ => *self = Self::All,
        }
    }

    pub(crate) fn add(&mut self, other: &Self) {
        match other {
            Self::Only(keys) => keys.iter().for_each(|key| self.add_key(key)),
            Self::All => *self = Self::All,
        }
    }

    pub(crate) fn limited_to(&self, filter: &Self) -> Self {
        match self {
            Self::Only(keys) => Self::Only(keys.iter().filter(|key| filter.includes(key)).cloned().collect()),
            Self::All => filter.clone(),
        }
    }

    /// The demanded part of `attributes`, in their order.
    #[inline]
    pub(crate) fn project(&self, attributes: &Map) -> Map {
        match self {
            Self::Only(keys) => attributes.subset(keys),
            Self::All => attributes.clone(),
        }
    }
}
