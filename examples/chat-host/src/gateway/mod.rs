//! Re-serves the tools of every server as run-time handlers, and keeps them current.

mod apps;
mod dates;
mod names;
mod read_more;
mod route;

use std::sync::Arc;

use mcp_runtime::{Context, Error, Server, ServerHandle, Tool, ToolResult};
use rmcp::model::JsonObject;
use tokio::sync::watch;

pub use self::apps::Audience;
pub use self::read_more::READ_MORE;
pub use self::route::{IN_DOUBT, Route};
use crate::upstream::{Link, Upstream};

const CODE_MODE_TOOLS: &[&str] = &["search_tools", "run_code"];

pub struct Gateway {
    upstreams: Vec<Arc<Upstream>>,
    code_mode: bool,
    iso_dates: bool,
    result_size: Option<usize>,
    mirrors: Vec<Mirror>,
    /// The routes that the mirrors have been given.
    routes: Vec<Arc<Route>>,
    overview: watch::Sender<Vec<ServerOverview>>,
}

/// A server, as the gateway now serves it.
pub struct ServerOverview {
    pub upstream: Arc<Upstream>,
    pub link: Link,
    pub routes: Vec<Arc<Route>>,
    /// The tools that are not for the model. No mirror has them, and they keep their own names.
    pub hidden_routes: Vec<Arc<Route>>,
}

pub type Overview = watch::Receiver<Vec<ServerOverview>>;

/// A server of ours that offers every route.
struct Mirror {
    handle: ServerHandle,
    tool_for: Box<dyn Fn(Arc<Route>) -> Result<Tool, Error> + Send>,
}

impl Gateway {
    pub fn new(
        upstreams: Vec<Arc<Upstream>>,
        code_mode: bool,
        iso_dates: bool,
        result_size: Option<usize>,
    ) -> Self {
        Self {
            upstreams,
            code_mode,
            iso_dates,
            result_size,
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
        let server =
            Server::new(env!("CARGO_PKG_NAME"), env!("CARGO_PKG_VERSION")).configure(|settings| {
                settings.code_mode.enabled = self.code_mode;
                settings.limits.result_size = self.result_size;
            });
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

    pub fn overview(&self) -> Overview {
        self.overview.subscribe()
    }

    /// Keeps the mirrors in step with the servers from now on.
    pub fn follow(mut self, mut changed: watch::Receiver<()>) -> Overview {
        self.refresh();
        let overview = self.overview();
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
                    .filter(|tool| apps::is_visible(tool, Audience::Model))
                    .map(|tool| (&*upstream.name, &*tool.name))
            })
            .collect();
        let mut reserved = Vec::from(if self.code_mode { CODE_MODE_TOOLS } else { &[] });
        reserved.extend(self.result_size.map(|_| READ_MORE));
        let mut names = names::assign(&tools, &reserved).into_iter();

        let mut overview = Vec::new();
        for (upstream, state) in states {
            let (shown, hidden): (Vec<_>, Vec<_>) =
                (state.tools.iter()).partition(|tool| apps::is_visible(tool, Audience::Model));
            let shown: Vec<_> = shown.into_iter().zip(&mut names).collect();
            let renamed_read_more = (shown.iter())
                .find(|(tool, name)| tool.name == READ_MORE && name != READ_MORE)
                .map(|(_, name)| name.clone());
            let is_up = matches!(state.link, Link::Up { .. });
            let route = |(tool, name): (&rmcp::model::Tool, String)| {
                is_up.then(|| {
                    Arc::new(Route {
                        name,
                        upstream: upstream.clone(),
                        tool: tool.clone(),
                        iso_dates: self.iso_dates,
                        renamed_read_more: renamed_read_more.clone(),
                    })
                })
            };
            let hidden = hidden.into_iter().map(|tool| (tool, tool.name.to_string()));
            overview.push(ServerOverview {
                upstream: upstream.clone(),
                routes: shown.into_iter().filter_map(route).collect(),
                hidden_routes: hidden.filter_map(route).collect(),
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
