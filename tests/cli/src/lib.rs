//! A server with one of everything that the commands and `TestClient` must handle.

use std::path::PathBuf;

use mcp_runtime::prelude::*;
use mcp_runtime::{Error, LogLevel};
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
pub struct Order {
    /// The article's code.
    pub code: String,
    /// How many.
    pub count: u32,
    /// Labels.
    #[serde(default)]
    pub tags: Vec<String>,
    /// How soon.
    pub speed: Option<Speed>,
    /// Whether to wrap it.
    pub gift: Option<bool>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema, PartialEq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Speed {
    Slow,
    Fast,
}

#[derive(Deserialize, JsonSchema)]
struct Guest {
    name: String,
    /// How long they stay.
    #[schemars(range(min = 1, max = 14))]
    nights: u8,
    speed: Option<Speed>,
}

struct Fixture;

#[service]
impl Fixture {
    /// Add two numbers.
    #[tool(read_only)]
    fn add(
        &self,
        /// The first.
        a: i64,
        /// The second.
        #[param(default = 1)]
        b: i64,
    ) -> i64 {
        println!("adding");
        a + b
    }

    /// Give an order back.
    #[tool]
    fn order(&self, #[param(flatten)] order: Order) -> Order {
        order
    }

    /// Give text back.
    #[tool]
    fn echo(
        &self,
        /// Any text.
        text: String,
        /// Give it back as an error.
        fail: Option<bool>,
    ) -> Result<String, String> {
        if fail == Some(true) {
            Err(text)
        } else {
            Ok(text)
        }
    }

    /// Find a speed, or nothing.
    #[tool]
    fn find(
        &self,
        /// The one to find.
        speed: Option<Speed>,
    ) -> Option<Speed> {
        speed
    }

    /// Draw a picture, with a result built by hand.
    #[tool]
    fn draw(&self) -> Result<ToolResult, Error> {
        ToolResult::text("Drawn.")
            .with_content(Image::new(*b"<svg/>", "image/svg+xml"))
            .with_structured(&[4, 3])
    }

    /// Count to three.
    #[tool]
    fn count(&self, ctx: &Context) {
        ctx.log(LogLevel::Notice, "counting");
        for step in 1..=3 {
            ctx.progress_with_message(step.into(), 3.0, format!("step {step}"));
        }
    }

    /// Ask who is staying, and then whether to go ahead.
    #[tool]
    async fn book(&self, ctx: &Context) -> Result<String, Error> {
        let guest: Guest = ctx.elicit("guest", "Who is staying?").await?;
        ctx.confirm("Book the room?").await?;
        Ok(format!(
            "{} for {} nights, {:?}",
            guest.name, guest.nights, guest.speed
        ))
    }

    /// Ask for a yes from within a task.
    #[tool(task = "required")]
    async fn export(&self, ctx: &Context) -> Result<u32, Error> {
        ctx.confirm("Export everything?").await.map(|()| 12)
    }

    /// Ask the model and the client at once.
    #[tool]
    async fn consult(&self, ctx: &Context) -> Result<String, Error> {
        let (colour, animal, roots) = tokio::try_join!(
            ctx.sample("colour", "A colour?"),
            ctx.sample("animal", "An animal?"),
            ctx.roots("roots")
        )?;
        Ok(format!(
            "{} {} in {}",
            colour.to_text(),
            animal.to_text(),
            roots[0].uri
        ))
    }

    /// Say who is calling.
    #[tool(scope = "profile")]
    fn whoami(&self, ctx: &Context) -> String {
        format!(
            "{:?} {:?}",
            ctx.principal().map(|caller| caller.subject()),
            ctx.headers().get("x-tenant")
        )
    }

    /// Wait until the call is cancelled, which is the only way that it ends, and then take the marker away.
    #[tool]
    async fn wait(
        &self,
        ctx: &Context,
        /// A file that exists while this waits.
        marker: PathBuf,
    ) -> std::io::Result<()> {
        struct Marker(PathBuf);
        impl Drop for Marker {
            fn drop(&mut self) {
                let _ = std::fs::remove_file(&self.0);
            }
        }
        std::fs::write(&marker, "")?;
        let _marker = Marker(marker);
        ctx.progress_with_message(0.0, None, "waiting");
        std::future::pending().await
    }

    /// Announce changes.
    #[tool]
    fn change(&self, server: ServerHandle) {
        server.resource_updated("note://1");
        server.resource_updated("note://2");
        server.remove_tool("find");
    }

    /// Four bytes.
    #[resource("data://bytes")]
    fn bytes(&self) -> Vec<u8> {
        vec![0, 0xFF, b'\n', 0x1B]
    }

    /// One of the first ten notes.
    #[resource("note://{number}")]
    fn note(&self, number: u32) -> Option<String> {
        (number < 10).then(|| format!("Note {number}"))
    }

    /// Greet someone.
    #[prompt]
    fn greet(
        &self,
        /// Whom.
        name: &str,
        /// How often.
        times: Option<usize>,
    ) -> Vec<Message> {
        vec![
            Message::user(format!("Greet {name}.")),
            Message::assistant("Hello! ".repeat(times.unwrap_or(1))),
        ]
    }
}

/// Arguments are not repaired, and lists have many pages, so that the client gets no help.
/// Belongs to the library, so the program's `server!()` does not take it.
#[tool]
pub fn in_library() {}

pub fn server() -> Server {
    Server::new("fixture", "1.0.0")
        .service(Fixture)
        .configure(|settings| {
            settings.arguments.repair = false;
            settings.page_size = 2;
        })
}
