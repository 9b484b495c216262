//! Re-serves the tools of every server as run-time handlers, and keeps them current.

mod dates;
mod names;
mod route;

use std::sync::Arc;

use mcp_runtime::{Context, Error, Server, ServerHandle, Tool, ToolResult};
use rmcp::model::JsonObject;
use tokio::sync::watch;

pub use self::route::Route;
use crate::upstream::{Link, Upstream};

const CODE_MODE_TOOLS: &[&str] = &["search_tools", "run_code"];

pub struct Gateway {
    upstreams: Vec<Arc<Upstream>>,
    code_mode: bool,
    iso_dates: bool,
    mirrors: Vec<Mirror>,
    /// The routes that the mirrors have been given.
    routes: Vec<Arc<Route>>,
    overview: watch::Sender<Vec<ServerOverview>>,
}

/// A server, as the gateway now serves it.
pub struct ServerOverview {
    pub name: String,
    pub link: Link,
    pub routes: Vec<Arc<Route>>,
}

pub type Overview = watch::Receiver<Vec<ServerOverview>>;

/// A server of ours that offers every route.
struct Mirror {
    handle: ServerHandle,
    tool_for: Box<dyn Fn(Arc<Route>) -> Result<Tool, Error> + Send>,
}

impl Gateway {
    pub fn new(upstreams: Vec<Arc<Upstream>>, code_mode: bool, iso_dates: bool) -> Self {
        Self {
            upstreams,
            code_mode,
            iso_dates,
            mirrors: Vec::new(),
            routes: Vec::new(),
            overview: watch::Sender::default(),
        }
    }

    /// A server that offers every tool, and hands each call to `relay`.
    pub fn mirror<F>(&mut self, relay: fn(Context, Arc<Route>, JsonObject) -> F) -> Server
    where
        F: Future<Output = Result<ToolResult, Error>> + Send + 'static,
    {
        let server = Server::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION"))
            .configure(|settings| settings.code_mode.enabled = self.code_mode);
        self.mirrors.push(Mirror {
            handle: server.handle(),
            tool_for: Box::new(move |route| {
                Tool::from_definition(route.definition(), move |context, arguments| {
                    relay(context, route.clone(), arguments)
                })
            }),
        });
        server
    }

    /// Keeps the mirrors in step with the servers from now on.
    pub fn follow(mut self, mut changed: watch::Receiver<()>) -> Overview {
        self.refresh();
        let overview = self.overview.subscribe();
        tokio::spawn(async move {
            while changed.changed().await.is_ok() {
                self.refresh();
            }
        });
        overview
    }

    fn refresh(&mut self) {
        let (overview, routes) = self.survey();
        let gone = self.routes.iter().filter(|old| !routes.contains(old));
        let gone: Vec<_> = gone.map(|route| &route.name).collect();
        for mirror in &self.mirrors {
            let added = routes
                .iter()
                .filter(|new| !self.routes.contains(new))
                .filter_map(|route| {
                    let (server, name) = (&route.upstream.name, &route.tool.name);
                    let tool = (mirror.tool_for)(route.clone())
                        .and_then(|tool| tool.check().map(|()| tool));
                    tool.inspect_err(|error| {
                        eprintln!("{server}: cannot serve the tool {name:?}: {error}")
                    })
                    .ok()
                });
            if let Err(error) = mirror.handle.replace_tools(&gone, added) {
                eprintln!("cannot update the tools: {error}");
            }
        }
        self.routes = routes;
        self.overview.send_replace(overview);
    }

    /// Names every known tool, and routes those whose server is up.
    fn survey(&self) -> (Vec<ServerOverview>, Vec<Arc<Route>>) {
        let states: Vec<_> = (self.upstreams.iter())
            .map(|upstream| (upstream, upstream.state()))
            .collect();
        let tools: Vec<_> = (states.iter())
            .flat_map(|(upstream, state)| {
                state
                    .tools
                    .iter()
                    .map(|tool| (&*upstream.name, &*tool.name))
            })
            .collect();
        let reserved = if self.code_mode { CODE_MODE_TOOLS } else { &[] };
        let mut names = names::assign(&tools, reserved).into_iter();

        let mut overview = Vec::new();
        for (upstream, state) in states {
            let routes = (state.tools.iter().zip(&mut names))
                .filter(|_| matches!(state.link, Link::Up { .. }))
                .map(|(tool, name)| Route {
                    name,
                    upstream: upstream.clone(),
                    tool: tool.clone(),
                    iso_dates: self.iso_dates,
                });
            overview.push(ServerOverview {
                name: upstream.name.clone(),
                routes: routes.map(Arc::new).collect(),
                link: state.link,
            });
        }
        let routes = overview
            .iter()
            .flat_map(|server| server.routes.clone())
            .collect();
        (overview, routes)
    }
}
