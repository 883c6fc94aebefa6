//! The columns of the generated tables.

use crate::values::Content::{self, *};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Shape {
    /// 20 columns.
    Mixed,
    /// 300 columns.
    Wide,
    /// The 20, and one more with 2 MB of text.
    LargeValues,
    /// The 20, and `modifiedby`.
    WithWriters,
}

pub struct Column {
    pub logical_name: String,
    pub display_name: String,
    /// The name in `$select` and in rows.
    pub property: String,
    pub content: Content,
}

pub const KEY: &str = "accountid";
pub const CASCADE_COLUMN: &str = "paymenttermscode";
/// An update changes some of the first columns, this many.
pub const EDITED: usize = 3;

const MIXED: [(&str, &str, Content); 20] = [
    ("creditlimit", "Credit limit", Money),
    ("telephone1", "Phone", Phone),
    ("emailaddress1", "Email", Email),
    ("name", "Name", Company),
    ("accountnumber", "Account number", Code),
    ("websiteurl", "Website", Website),
    ("address1_line1", "Street", Street),
    ("address1_city", "City", City),
    ("address1_postalcode", "Postal code", Code),
    ("address1_latitude", "Latitude", Decimal),
    ("description", "Description", Remark),
    ("fax", "Fax", Phone),
    ("processid", "Process", Guid),
    ("numberofemployees", "Employees", Integer),
    ("donotemail", "No email", YesNo),
    ("ownerid", "Owner", Lookup),
    ("createdon", "Created on", Date),
    (CASCADE_COLUMN, "Payment terms", Group),
    ("modifiedon", "Modified on", ModifiedOn),
    ("versionnumber", "Version", Version),
];

impl Shape {
    pub fn columns(self) -> Vec<Column> {
        let column = |(name, display_name, content): (&str, &str, Content), suffix: &str| Column {
            logical_name: format!("{name}{suffix}"),
            display_name: format!("{display_name}{suffix}"),
            property: if matches!(content, Lookup | ModifiedBy) {
                format!("_{name}{suffix}_value")
            } else {
                format!("{name}{suffix}")
            },
            content,
        };
        let mut columns = Vec::from(MIXED.map(|definition| column(definition, "")));
        match self {
            Self::Mixed => {}
            Self::WithWriters => columns.push(column(("modifiedby", "Modified by", ModifiedBy), "")),
            Self::Wide => {
                let ordinary = MIXED.into_iter().take_while(|(.., content)| *content != Group).cycle();
                columns.extend((MIXED.len()..300).zip(ordinary).map(|(n, it)| column(it, &format!("_{n}"))));
            }
            Self::LargeValues => columns.push(column(("notetext", "Note", Document), "")),
        }
        columns
    }

    pub fn in_words(self) -> &'static str {
        match self {
            Self::Mixed => "20 columns",
            Self::WithWriters => "21 columns",
            Self::Wide => "300 columns",
            Self::LargeValues => "21 columns, one with 2 MB values",
        }
    }

    /// For the script and the plain download. dvdelta has to find its own.
    pub fn page_size(self) -> usize {
        match self {
            Self::Mixed | Self::WithWriters => 5000,
            Self::Wide => 500,
            Self::LargeValues => 5,
        }
    }
}
