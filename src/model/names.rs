//! Finding tables and columns by the names that people type and paste.

use std::path::PathBuf;

use itertools::Itertools;
use quick_xml::events::Event as XmlEvent;

use super::{Column, ENABLE_FNO_STEPS, Table, text};
use crate::problem::Hinted;

/// Something that people may call by several names.
pub trait Named {
    const NOUN: &'static str;
    /// The names, most exact first.
    fn names(&self) -> [&str; 4];
}

impl Named for Table {
    const NOUN: &'static str = "table";
    fn names(&self) -> [&str; 4] {
        [&self.logical_name, &self.entity_set, &self.schema_name, &self.display_name]
    }
}

impl Named for Column {
    const NOUN: &'static str = "column";
    fn names(&self) -> [&str; 4] {
        [&self.logical_name, &self.property, &self.schema_name, &self.display_name]
    }
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum NameError {
    #[error("There is no {noun} named \"{}\".", text::clip(.name, 80))]
    Unknown { noun: &'static str, name: String, nearest: Vec<String> },
    #[error("More than one {noun} is named \"{name}\".")]
    Ambiguous { noun: &'static str, name: String, candidates: Vec<String> },
}

impl Hinted for NameError {
    fn hint(&self) -> String {
        match self {
            Self::Ambiguous { candidates, .. } => format!("Use one of these: {}.", candidates.join(", ")),
            Self::Unknown { noun, name, nearest } => {
                let advice = match nearest.as_slice() {
                    [] => format!("`dvdelta {noun}s` lists them all."),
                    _ => format!("The nearest are: {}.", nearest.join(", ")),
                };
                let is_fno = *noun == Table::NOUN && name.to_lowercase().starts_with("mserp_");
                if is_fno { format!("{ENABLE_FNO_STEPS} {advice}") } else { advice }
            }
        }
    }
}

pub fn is_named(item: &impl Named, name: &str) -> bool {
    item.names().into_iter().any(|known| fold(known) == fold(name))
}

/// The one item with this logical, Web API, schema or display name, in any letter case.
pub fn find<'a, T: Named>(items: &'a [T], typed: &str) -> Result<&'a T, NameError> {
    let noun = T::NOUN;
    let name = tidy(typed).to_owned();
    let wanted = fold(&name);
    let describe = |item: &T| format!("{} ({})", item.names()[0], item.names()[3]);
    for rank in 0..4 {
        match items.iter().filter(|item| fold(item.names()[rank]) == wanted).collect_vec().as_slice() {
            [] => {}
            [only] => return Ok(only),
            several => {
                let candidates = several.iter().map(|item| describe(item)).collect();
                return Err(NameError::Ambiguous { noun, name, candidates });
            }
        }
    }
    let wanted = &wanted[..wanted.floor_char_boundary(128)];
    let likeness =
        |item: &T| item.names().map(|known| strsim::jaro_winkler(&fold(known), wanted)).into_iter().fold(0.0, f64::max);
    let alike = items.iter().map(|item| (likeness(item), item)).filter(|(likeness, _)| *likeness > 0.7);
    let nearest = alike.sorted_by(|a, b| b.0.total_cmp(&a.0)).take(3).map(|(_, item)| describe(item)).collect();
    Err(NameError::Unknown { noun, name, nearest })
}

#[derive(Clone, Copy, Debug)]
pub struct FoundTable<'a> {
    pub table: &'a Table,
    /// False if it was named in full.
    pub by_pattern: bool,
}

/// The tables that names, lists of names and patterns stand for, each once and in the order typed. In a pattern, `*`
/// is any text of a logical name.
pub fn find_tables<'a>(tables: &'a [Table], typed: &[String]) -> Result<Vec<FoundTable<'a>>, NameError> {
    // A display name may itself hold a comma.
    let split = |text: &String| if find(tables, text).is_ok() { vec![text.clone()] } else { split_list(text) };
    let mut found = Vec::new();
    for name in
        typed.iter().flat_map(|text| Some(split(text)).filter(|names| !names.is_empty()).unwrap_or(vec![text.clone()]))
    {
        let pattern = format!("^{}$", fold(&name).split('*').map(regex::escape).join(".*"));
        let pattern = name.contains('*').then(|| regex::Regex::new(&pattern).ok()).flatten();
        let matching =
            tables.iter().filter(|table| pattern.as_ref().is_some_and(|it| it.is_match(&table.logical_name)));
        match matching.collect_vec().as_slice() {
            [] => found.push(FoundTable { table: find(tables, &name)?, by_pattern: false }),
            matching => found.extend(matching.iter().map(|table| FoundTable { table, by_pattern: true })),
        }
    }
    let in_full = found.iter().filter(|it| !it.by_pattern).map(|it| &it.table.logical_name).collect_vec();
    let once = found.iter().unique_by(|it| &it.table.logical_name);
    Ok(once.map(|it| FoundTable { table: it.table, by_pattern: !in_full.contains(&&it.table.logical_name) }).collect())
}

/// The columns of a pasted list. SDK code names a lookup's label `owneridname`, which here means the lookup.
pub fn find_columns<'a>(columns: &'a [Column], list: &str) -> Result<Vec<&'a Column>, NameError> {
    let one = |name: &str| {
        find(columns, name).or_else(|error| {
            let parent = fold(name).strip_suffix("name").and_then(|stem| find(columns, stem).ok());
            parent.filter(|column| column.kind != super::ColumnType::Text).ok_or(error)
        })
    };
    // A display name may itself hold a comma.
    if let Ok(column) = find(columns, list) {
        return Ok(vec![column]);
    }
    let mut found = Vec::new();
    for name in split_list(list) {
        match one(&name) {
            Ok(column) => found.push(column),
            // PowerShell passes `a,b` to a program as `a b`.
            Err(error) => found.extend(name.split_whitespace().map(one).try_collect::<_, Vec<_>, _>().or(Err(error))?),
        }
    }
    Ok(found)
}

/// The names in a list as people paste it: a `$select`, a whole URL, FetchXML, a JSON array, or cells from a
/// spreadsheet.
pub fn split_list(pasted: &str) -> Vec<String> {
    let decoded = percent_encoding::percent_decode_str(pasted).decode_utf8_lossy();
    let list = match (attributes_in_fetch_xml(&decoded), own_select(&decoded)) {
        (Some(attributes), _) => attributes.join(","),
        (None, Some(select)) => select.to_owned(),
        // A shell expands an unquoted `$select` to nothing.
        (None, None) => tidy(&decoded).trim_start_matches('=').to_owned(),
    };
    list.split([',', ';', '\n', '\r', '\t']).map(tidy).filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// The query's own `$select`. One inside the brackets of `$expand` is a related table's.
fn own_select(query: &str) -> Option<&str> {
    query.split(['?', '&']).find_map(|option| {
        let lower = option.to_ascii_lowercase();
        let start = lower.find("select=").filter(|start| !lower[..*start].contains("expand="))?;
        option[start + "select=".len()..].split(" HTTP/").next()
    })
}

/// The attributes outside any `link-entity`. `None` where the text is not FetchXML.
fn attributes_in_fetch_xml(text: &str) -> Option<Vec<String>> {
    let start = ["<fetch", "<entity", "<attribute"].iter().find_map(|tag| text.find(tag))?;
    let mut reader = quick_xml::Reader::from_str(&text[start..]);
    reader.config_mut().allow_unmatched_ends = true;
    let mut names = Vec::new();
    loop {
        match reader.read_event().ok()? {
            XmlEvent::Start(tag) if tag.name().as_ref() == "link-entity" => {
                reader.read_to_end(tag.name()).ok()?;
            }
            XmlEvent::Start(tag) | XmlEvent::Empty(tag) if tag.name().as_ref() == "attribute" => {
                names.push(tag.try_get_attribute("name").ok()??.value.into_owned());
            }
            XmlEvent::Eof => return Some(names),
            _ => {}
        }
    }
}

/// Drops the quotes, brackets and invisible characters that come along with a paste.
pub fn tidy(pasted: &str) -> &str {
    pasted.trim_matches(|c: char| c.is_whitespace() || text::is_invisible(c) || "\"'`“”‘’„[]<>".contains(c))
}

/// A path without the quotes and direction marks that Windows puts around a copied one.
pub fn pasted_path(pasted: &str) -> Option<PathBuf> {
    let path = pasted.trim_matches(|c: char| c.is_whitespace() || text::is_invisible(c) || c == '"');
    let path = path.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(path);
    (!path.is_empty()).then(|| path.into())
}

fn fold(name: &str) -> String {
    name.split_whitespace().join(" ").to_lowercase()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn lists_are_read_as_people_paste_them() {
        for pasted in [
            "name,fax",
            " name ; fax ;",
            "\u{feff}name\r\nfax\r\n",
            "name\tfax",
            "$select=name,fax",
            "=name,fax",
            "[\"name\", \"fax\"]",
            "“name”, “fax”",
            "https://contoso.crm.dynamics.com/api/data/v9.2/accounts?%24select=name%2Cfax&$top=3",
            "accounts?$expand=ownerid($select=fullname;$expand=a($select=b))&$select=name,fax",
            "GET /api/data/v9.2/accounts?$select=name,fax HTTP/1.1",
            "<fetch top='5'>\n<entity name='account'><attribute name='name'/><!-- <attribute name='old'/> -->\
             <link-entity name='contact'><link-entity name='lead'></link-entity><attribute name='fullname'/>\
             </link-entity><attribute alias='f' name='fax'></attribute><order attribute='revenue'/></entity></fetch>",
            "accounts?fetchXml=%3Cfetch%3E%3Cattribute name=%22name%22/%3E%3Cattribute name=%22fax%22/%3E%3C/fetch%3E",
        ] {
            assert_eq!(split_list(pasted), ["name", "fax"], "{pasted:?}");
        }
    }
}
