//! The host's side of MCP Apps. The page names a view's server in each request; the view cannot.

mod resource;
pub mod sandbox;

use std::sync::Arc;
use std::time::Duration;

use axum::Json;
use axum::extract::State;
use axum::extract::rejection::JsonRejection;
use axum::http::StatusCode;
use axum::response::IntoResponse;
use mcp_runtime::Error;
use rmcp::model::JsonObject;
use serde::Deserialize;
use serde_json::{Value, json};
use tokio::time::timeout;

use self::resource::Resource;
use super::failure::Failure;
use super::{App, page_api};
use crate::chat::{Call, Event};
use crate::gateway::{Audience, Route};

/// As long as the model's calls have, approval included.
const CALL_TIME: Duration = Duration::from_secs(600);

/// A tool, under the name that its own server gives it.
#[derive(Deserialize)]
pub struct ToolName {
    server: String,
    tool: String,
}

#[derive(Deserialize)]
pub struct ToolCall {
    #[serde(flatten)]
    name: ToolName,
    #[serde(default)]
    arguments: JsonObject,
}

#[derive(Deserialize)]
pub struct ResourceName {
    server: String,
    uri: String,
}

/// Fetches a tool's view.
pub async fn open(
    State(app): State<Arc<App>>,
    body: Result<Json<ToolName>, JsonRejection>,
) -> Result<Json<Value>, Failure> {
    let route = find(&app, &body?.0, Audience::Model)?;
    let no_view = || Failure::new(StatusCode::NOT_FOUND, "That tool has no view.");
    let uri = route.view().ok_or_else(no_view)?;
    let read = route.upstream.read(uri).await;
    let Resource { html, csp } = (read.and_then(|read| Resource::from_result(&read, uri)))
        .map_err(|error| upstream_failure(&error))?;
    eprintln!(
        "{}: drawing {uri:?}, which may reach {}",
        route.upstream.name,
        json!(csp)
    );
    let host = json!({"name": env!("CARGO_PKG_NAME"), "version": env!("CARGO_PKG_VERSION")});
    Ok(Json(
        json!({"html": html, "csp": csp, "tool": route.tool, "host": host}),
    ))
}

/// The user calls a tool in order to see its view, which needs no model.
pub async fn show(
    State(app): State<Arc<App>>,
    body: Result<Json<ToolName>, JsonRejection>,
) -> Result<impl IntoResponse, Failure> {
    let route = find(&app, &body?.0, Audience::Model)?;
    Ok(run(app, route, JsonObject::new(), Audience::Model))
}

/// A view's `tools/call`.
pub async fn call(
    State(app): State<Arc<App>>,
    body: Result<Json<ToolCall>, JsonRejection>,
) -> Result<impl IntoResponse, Failure> {
    let Json(ToolCall { name, arguments }) = body?;
    let route = find(&app, &name, Audience::App)?;
    eprintln!("{}: its view calls {:?}", name.server, name.tool);
    Ok(run(app, route, arguments, Audience::App))
}

/// A view's `resources/read`.
pub async fn read(
    State(app): State<Arc<App>>,
    body: Result<Json<ResourceName>, JsonRejection>,
) -> Result<Json<Value>, Failure> {
    let Json(ResourceName { server, uri }) = body?;
    let upstream = (app.overview.borrow().iter())
        .find(|known| known.upstream.name == server)
        .map(|known| known.upstream.clone());
    let unknown = || {
        Failure::new(
            StatusCode::NOT_FOUND,
            format!("There is no server {server:?}."),
        )
    };
    let read = upstream.ok_or_else(unknown)?.read(&uri).await;
    read.map(Json).map_err(|error| upstream_failure(&error))
}

fn run(
    app: Arc<App>,
    route: Arc<Route>,
    arguments: JsonObject,
    caller: Audience,
) -> impl IntoResponse {
    page_api::stream_turn(app.approvals.clone(), move |turn| async move {
        let call = Call::begin(&turn, None, &route.name, json!(arguments));
        let outcome = timeout(CALL_TIME, call.run(&route, &arguments, &app.allowed)).await;
        let outcome = outcome.unwrap_or_else(|_| Err(Error::new("The call took too long.")));
        match (&outcome, caller) {
            (Ok(result), Audience::Model) => call.draw(&route, &arguments, result),
            (Ok(result), Audience::App) => turn.emit(Event::Reply {
                result: json!(result).to_string(),
            }),
            (Err(_), _) => {}
        }
        call.end(&outcome);
        Ok(())
    })
}

fn find(app: &App, name: &ToolName, audience: Audience) -> Result<Arc<Route>, Failure> {
    let ToolName { server, tool } = name;
    let overview = app.overview.borrow();
    let route = (overview.iter())
        .filter(|known| known.upstream.name == *server)
        .flat_map(|known| known.routes.iter().chain(&known.hidden_routes))
        .find(|route| route.tool.name == *tool);
    let Some(route) = route else {
        let unknown = format!("The server {server:?} is down, or has no tool {tool:?}.");
        return Err(Failure::new(StatusCode::NOT_FOUND, unknown));
    };
    if route.is_visible_to(audience) {
        return Ok(route.clone());
    }
    let refusal = match audience {
        Audience::Model => format!("The tool {tool:?} is only for views."),
        Audience::App => format!("The tool {tool:?} is not for views."),
    };
    Err(Failure::new(StatusCode::FORBIDDEN, refusal))
}

fn upstream_failure(error: &anyhow::Error) -> Failure {
    Failure::new(StatusCode::BAD_GATEWAY, format!("{error:#}"))
}
