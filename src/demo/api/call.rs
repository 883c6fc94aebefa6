//! A request taken apart: its path, query options and preferences.

use percent_encoding::percent_decode_str;

use super::reply::Refusal;
use crate::demo::faults::FaultKind;
use crate::demo::traffic::Request;

const OPTIONS: [&str; 9] =
    ["$select", "$filter", "$orderby", "$expand", "$top", "$count", "$apply", "$skiptoken", "$deltatoken"];

/// `/api/data/v9.2/name(key)/rest`
pub struct Resource {
    pub name: String,
    pub key: Option<String>,
    pub rest: Vec<String>,
}

impl Resource {
    pub fn parse(path: &str) -> Option<Self> {
        let path =
            ["/api/data/v9.2/", "/api/data/v9.1/", "/api/data/v9.0/"].iter().find_map(|api| path.strip_prefix(api))?;
        let mut segments = path.split('/').map(|segment| percent_decode_str(segment).decode_utf8_lossy().into_owned());
        let first = segments.next()?;
        let (name, key) = match first.split_once('(') {
            Some((name, key)) => (name, Some(key.strip_suffix(')')?.to_owned())),
            None => (first.as_str(), None),
        };
        Some(Self { name: name.to_owned(), key, rest: segments.collect() })
    }
}

pub struct Call<'a> {
    pub request: &'a Request,
    pub fault: Option<&'a FaultKind>,
    pub origin: &'a str,
    pub path: &'a str,
    pub query: &'a str,
    options: Vec<(String, String)>,
}

impl<'a> Call<'a> {
    pub fn new(origin: &'a str, request: &'a Request, fault: Option<&'a FaultKind>) -> Self {
        let (path, query) = request.target.split_once('?').unwrap_or((&request.target, ""));
        let options = url::form_urlencoded::parse(query.as_bytes()).into_owned().collect();
        Self { request, fault, origin, path, query, options }
    }

    pub fn option(&self, name: &str) -> Option<&str> {
        self.options.iter().find(|(key, _)| key == name).map(|(_, value)| value.as_str())
    }

    pub fn check_options(&self) -> Result<(), Refusal> {
        for (index, (name, _)) in self.options.iter().enumerate() {
            if name.starts_with('$') && !OPTIONS.contains(&name.as_str()) {
                return Err(Refusal::bad_query(format!("The query parameter {name} is not supported")));
            }
            if self.options[..index].iter().any(|(earlier, _)| earlier == name) {
                return Err(Refusal::bad_query(format!("Query option '{name}' was specified more than once.")));
            }
        }
        Ok(())
    }

    pub fn context(&self, fragment: &str) -> String {
        format!("{}/api/data/v9.2/$metadata#{fragment}", self.origin)
    }

    /// A preference's value, which is empty for one that takes none.
    fn preference(&self, name: &str) -> Option<&'a str> {
        split_outside(self.request.prefer.as_deref()?, '"', '"').into_iter().find_map(|preference| {
            let (key, value) = preference.split_once('=').unwrap_or((preference, ""));
            (key == name).then(|| value.trim_matches('"'))
        })
    }

    pub fn prefers_tracking(&self) -> bool {
        self.preference("odata.track-changes").is_some()
    }

    pub fn page_size(&self) -> Option<usize> {
        self.preference("odata.maxpagesize")?.parse().ok().filter(|size| *size > 0)
    }

    pub fn annotations(&self) -> Option<&'a str> {
        self.preference("odata.include-annotations")
    }

    pub fn wants(&self, annotation: &str) -> bool {
        let covers = |pattern: &str| {
            pattern.strip_suffix('*').map_or(pattern == annotation, |stem| annotation.starts_with(stem))
        };
        self.annotations().is_some_and(|list| list.split(',').map(str::trim).any(covers))
    }
}

/// Splits at the commas that are not between `open` and `close`.
pub fn split_outside(text: &str, open: char, close: char) -> Vec<&str> {
    let mut inside = false;
    let is_separator = move |c: char| {
        inside = if inside { c != close } else { c == open };
        c == ',' && !inside
    };
    text.split(is_separator).map(str::trim).collect()
}

/// The value of `name` in `a=1,b='2'`.
pub fn named_value<'a>(list: &'a str, name: &str) -> Option<&'a str> {
    let pairs = split_outside(list, '\'', '\'').into_iter().filter_map(|pair| pair.split_once('='));
    pairs.into_iter().find(|(key, _)| *key == name).map(|(_, value)| value.trim_matches('\''))
}
