use mcp_runtime::prelude::*;

const STOCK: [(&str, u32); 2] = [("SKU-1001", 42), ("SKU-1002", 7)];

#[derive(serde::Serialize, serde::Deserialize, schemars::JsonSchema)]
#[serde(rename_all = "UPPERCASE")]
enum Zone {
    Ssb,
    Cob,
    Gtab,
}

#[derive(serde::Serialize, schemars::JsonSchema)]
struct StockLevel {
    sku: String,
    zone: Zone,
    quantity: u32,
}

#[tool(description = "Return the text unchanged.")]
fn echo(text: String) -> String {
    text
}

#[tool(description = "Count the units of a SKU in a zone.")]
async fn get_stock_level(sku: String, zone: Option<Zone>) -> StockLevel {
    StockLevel {
        quantity: STOCK.iter().find(|row| row.0 == sku).map_or(0, |row| row.1),
        sku,
        zone: zone.unwrap_or(Zone::Ssb),
    }
}

#[resource("config://warehouse-zones", description = "The warehouse's zones.")]
fn zones() -> &'static str {
    "SSB,COB,GTAB"
}

#[prompt(name = "analyze-receiving-document", description = "Check a delivery.")]
fn analyze(document: &str) -> String {
    format!("List the discrepancies in: {document}")
}

#[mcp_runtime::main]
fn main() -> Server {
    mcp_runtime::server!()
}
