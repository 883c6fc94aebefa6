//! Invented values with about the variety of real ones. Each follows from a seed, so a row can be rendered again.

use std::fmt::{self, Display, Write};

use fastrand::Rng;
use itertools::Itertools;
use jiff::Timestamp;
use jiff::tz::Offset;
use uuid::Uuid;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Content {
    Money,
    Phone,
    Email,
    Company,
    Code,
    Website,
    Street,
    City,
    Decimal,
    Remark,
    Document,
    Guid,
    Integer,
    YesNo,
    Lookup,
    Date,
    /// The choice that a cascade follows.
    Group,
    ModifiedOn,
    /// An application for half of the writes, else one of 20 people.
    ModifiedBy,
    Version,
}

/// What a value depends on.
pub struct Origin {
    pub seed: u64,
    /// Each further edit gives money, a phone number or an email address another value.
    pub edits: u32,
    pub group: usize,
    pub version: u64,
    pub written: u64,
}

pub const APPLICATION: &str = "# Sync";
const DOCUMENT_BYTES: usize = 2_000_000;
const SYLLABLES: [&str; 32] = [
    "al", "ber", "cor", "dan", "el", "fen", "gar", "hol", "in", "jor", "kas", "lin", "mar", "nor", "os", "pel", "qui",
    "ros", "sten", "tor", "ul", "ven", "wick", "yar", "zel", "ton", "ley", "ford", "bach", "ström", "ez", "ia",
];

/// One of `vocabulary` words.
fn word(dice: &mut Rng, vocabulary: u64) -> impl Display + use<> {
    let letters = Rng::with_seed(dice.u64(..vocabulary)).u64(..);
    let syllables = (0..2 + letters % 2).map(move |place| SYLLABLES[(letters >> (8 + 5 * place)) as usize % 32]);
    fmt::from_fn(move |f| syllables.clone().try_for_each(|syllable| f.write_str(syllable)))
}

pub fn guid(dice: &mut Rng) -> Uuid {
    uuid::Builder::from_random_bytes(dice.u128(..).to_le_bytes()).into_uuid()
}

pub fn group_label(group: usize) -> String {
    format!("Net {} days", 10 + group)
}

impl Content {
    /// Its `AttributeType` in metadata.
    pub fn attribute_type(self) -> &'static str {
        match self {
            Self::Money => "Money",
            Self::Decimal => "Double",
            Self::Remark | Self::Document => "Memo",
            Self::Guid => "Uniqueidentifier",
            Self::Integer => "Integer",
            Self::Version => "BigInt",
            Self::YesNo => "Boolean",
            Self::Lookup | Self::ModifiedBy => "Lookup",
            Self::Date | Self::ModifiedOn => "DateTime",
            Self::Group => "Picklist",
            _ => "String",
        }
    }

    /// Writes `,"property":value`, after its annotations.
    pub fn write(self, out: &mut String, property: &str, origin: &Origin) -> fmt::Result {
        let dice = &mut Rng::with_seed(origin.seed);
        let mut annotate = |term: &str, text: &dyn Display| write!(out, r#","{property}@{term}":"{text}""#);
        let mut label = |text: &dyn Display| annotate("OData.Community.Display.V1.FormattedValue", text);
        let quoted = |text: fmt::Arguments<'_>| format!("\"{text}\"");
        let value = match self {
            Self::Website | Self::Remark if dice.bool() => "null".to_owned(),
            Self::Money => {
                let cents = dice.u32(100_000..100_000_000 - 1000) + origin.edits;
                label(&format_args!("${},{:03}.{:02}", cents / 100_000, cents / 100 % 1000, cents % 100))?;
                format!("{}.{:02}00", cents / 100, cents % 100)
            }
            Self::Phone => {
                quoted(format_args!("+1 {} 555 {}", dice.u32(200..999), dice.u32(1000..9000) + origin.edits))
            }
            Self::Email => {
                let number = dice.u32(..90) + origin.edits;
                quoted(format_args!("{}{number}@{}.example", word(dice, 2000), word(dice, 30_000)))
            }
            Self::Company => {
                let form = ["Ltd", "GmbH", "Inc.", "AB", "& Sons"][dice.usize(..5)];
                quoted(format_args!("{} {} {form}", word(dice, 30_000), word(dice, 500)))
            }
            Self::Code => quoted(format_args!("{}{:06}", dice.uppercase(), dice.u32(..1_000_000))),
            Self::Website => quoted(format_args!("https://www.{}.example", word(dice, 30_000))),
            Self::Street => quoted(format_args!("{} {} Road", dice.u32(1..400), word(dice, 5000))),
            Self::City => quoted(format_args!("{}", word(dice, 400))),
            Self::Decimal => format!("{}.{:05}", dice.i32(-60..70), dice.u32(..100_000)),
            Self::Remark => quoted(format_args!("{}.", (0..dice.u32(3..14)).map(|_| word(dice, 3000)).format(" "))),
            Self::Document => {
                let mut text = String::new();
                while text.len() < DOCUMENT_BYTES {
                    write!(text, "{}.\\r\\n", (0..12).map(|_| word(dice, 3000)).format(" "))?;
                }
                quoted(format_args!("{text}"))
            }
            Self::Guid => quoted(format_args!("{}", guid(dice))),
            Self::Integer => {
                let number = dice.u32(1..1000);
                label(&number)?;
                number.to_string()
            }
            Self::YesNo => {
                let refuses = dice.u8(..10) == 0;
                label(&if refuses { "Do Not Allow" } else { "Allow" })?;
                refuses.to_string()
            }
            Self::Lookup => {
                let user = &mut Rng::with_seed(dice.u64(..200));
                label(&format_args!("{} {}", word(user, 2000), word(user, 30_000)))?;
                annotate("Microsoft.Dynamics.CRM.lookuplogicalname", &"systemuser")?;
                quoted(format_args!("{}", guid(user)))
            }
            Self::ModifiedBy => {
                let number = Rng::with_seed(origin.written).u64(..40).saturating_sub(19);
                let user = &mut Rng::with_seed(number);
                label(&if number == 0 { APPLICATION.to_owned() } else { word(user, 2000).to_string() })?;
                quoted(format_args!("{}", guid(user)))
            }
            Self::Date | Self::ModifiedOn => {
                let later = if self == Self::ModifiedOn { 200_000_000 + origin.written as i64 } else { 0 };
                let second = 1_500_000_000 + later + dice.i64(..).rem_euclid(50_000_000);
                let time = Timestamp::from_second(second).expect("a time in this century");
                label(&Offset::UTC.to_datetime(time).strftime("%-m/%-d/%Y %-I:%M %p"))?;
                quoted(format_args!("{time}"))
            }
            Self::Group => {
                label(&group_label(origin.group))?;
                origin.group.to_string()
            }
            Self::Version => origin.version.to_string(),
        };
        write!(out, r#","{property}":{value}"#)
    }
}
