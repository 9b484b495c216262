use mcp_runtime::uri;

fn main() {
    let sku = "A";
    uri!("stock://{sku");
    uri!("stock://{sku}", sku);
    uri!("stock://{sku}", sku = sku, zone = 1);
    uri!("stock://{code}");
    uri!("stock://{sku}", sku = ());
}
