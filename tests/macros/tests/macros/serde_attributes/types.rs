//! Types with each of serde's attributes. A name with an alias has it as `old_NAME`.

use std::collections::BTreeMap;

use mcp_runtime::Patch;
use schemars::JsonSchema;
use serde::{Deserialize, Deserializer, Serialize};

pub const ALIASED: [&str; 15] = [
    "path", "size", "Red", "Blue", "Circle", "Square", "from", "low", "high", "Start", "Stop",
    "count", "Left", "Right", "label",
];

pub fn from_text<'de, D: Deserializer<'de>>(deserializer: D) -> Result<u64, D::Error> {
    String::deserialize(deserializer)?
        .parse()
        .map_err(serde::de::Error::custom)
}

fn seven() -> u8 {
    7
}

macro_rules! types {
    ($($item:item)*) => {$(#[derive(Clone, Debug, Deserialize, JsonSchema, Serialize)] $item)*};
}

types! {
    pub struct Fields {
        #[serde(alias = "old_path")]
        path: String,
        #[serde(rename = "size", alias = "old_size")]
        #[schemars(range(max = 200))]
        bytes: Option<u8>,
        #[serde(default = "seven")]
        level: u8,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        gaps: Vec<Option<f64>>,
        #[serde(skip)]
        _cache: u8,
        #[serde(skip_deserializing)]
        computed: u8,
        #[serde(default, skip_serializing_if = "Patch::is_keep")]
        note: Patch<u8>,
    }

    #[derive(Default)]
    #[serde(default, rename_all = "camelCase", deny_unknown_fields)]
    pub struct Defaults {
        max_rows: u8,
        #[serde(alias = "old_label")]
        label: Option<String>,
    }

    pub struct Converted {
        #[serde(alias = "old_count", deserialize_with = "from_text")]
        count: u64,
        #[serde(deserialize_with = "Option::deserialize")]
        owner: Option<bool>,
    }

    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    pub enum Colour {
        #[serde(alias = "old_Red")]
        Red,
        /// Documented, which changes its schema.
        #[serde(alias = "old_Blue")]
        Blue,
        #[serde(skip)]
        _Secret,
    }

    #[derive(PartialEq, Eq, PartialOrd, Ord)]
    pub enum Side {
        #[serde(alias = "old_Left")]
        Left,
        #[serde(alias = "old_Right")]
        Right,
    }

    #[serde(rename_all_fields = "UPPERCASE")]
    pub enum External {
        #[serde(alias = "old_Circle")]
        Circle { radius: u8 },
        #[serde(alias = "old_Square")]
        Square(Fields),
        Pair(u8, Option<Colour>),
        #[serde(alias = "old_Stop")]
        Stop,
    }

    #[serde(tag = "kind")]
    pub enum Internal {
        #[serde(alias = "old_Start")]
        Start {
            #[serde(alias = "old_from")]
            from: Colour,
        },
        #[serde(alias = "old_Square")]
        Square(Fields),
        #[serde(alias = "old_Stop")]
        Stop,
    }

    #[serde(tag = "kind")]
    pub enum CatchAll {
        #[serde(alias = "old_Square")]
        Square(Fields),
        #[serde(alias = "old_Stop")]
        Stop,
        #[serde(other)]
        Unknown,
    }

    #[serde(tag = "t", content = "c", deny_unknown_fields)]
    pub enum Adjacent {
        #[serde(alias = "old_Start")]
        Start(Converted),
        #[serde(alias = "old_Stop")]
        Stop,
        Many(Vec<Side>),
    }

    #[serde(untagged)]
    pub enum Untagged {
        Nothing,
        Number(u8),
        Named(Colour),
        Whole(Fields),
    }

    pub enum PartlyTagged {
        #[serde(alias = "old_Stop")]
        Stop,
        #[serde(untagged)]
        Other(u8),
    }

    pub struct Range {
        #[serde(alias = "old_low")]
        low: u8,
        #[serde(alias = "old_high")]
        high: u8,
        step: Option<u8>,
    }

    pub struct Flattened {
        name: String,
        #[serde(flatten)]
        range: Option<Range>,
        #[serde(flatten)]
        converted: Converted,
        #[serde(flatten)]
        action: Internal,
    }

    pub struct Open {
        #[serde(alias = "old_label")]
        label: Option<Side>,
        #[serde(flatten)]
        rest: BTreeMap<String, u8>,
    }

    pub enum Choice {
        #[serde(alias = "old_Left")]
        Left(u8),
        #[serde(alias = "old_Right")]
        Right(bool),
    }

    pub struct Either {
        #[serde(flatten)]
        choice: Choice,
        #[serde(flatten)]
        action: Option<Internal>,
    }

    #[serde(transparent)]
    pub struct Transparent(Option<External>);

    #[serde(from = "Range", into = "Range")]
    pub struct ViaRange(Range);

    #[serde(try_from = "u8")]
    pub struct Checked(u8);

    pub struct Unit;

    pub struct Tuple(Colour, Unit, Option<Defaults>);

    pub struct Tree {
        #[serde(alias = "old_label")]
        label: Side,
        children: Vec<Tree>,
    }

    pub struct Maps {
        by_number: BTreeMap<u8, Option<Range>>,
        by_side: BTreeMap<Side, bool>,
    }

    #[serde(tag = "outer")]
    pub enum Nested {
        Deep { tagged: Internal, external: External, adjacent: Adjacent, flattened: Flattened },
    }
}

impl From<Range> for ViaRange {
    fn from(range: Range) -> Self {
        Self(range)
    }
}

impl From<ViaRange> for Range {
    fn from(via: ViaRange) -> Self {
        via.0
    }
}

impl From<u8> for Checked {
    fn from(number: u8) -> Self {
        Self(number)
    }
}
