//! An OpenTelemetry collector on loopback that decodes and keeps what it is sent.

use std::sync::{Arc, Mutex, MutexGuard};

use axum::{
    Router,
    body::Bytes,
    extract::State,
    http::{HeaderMap, Uri},
};
use opentelemetry_proto::tonic::{
    collector::{metrics::v1::ExportMetricsServiceRequest, trace::v1::ExportTraceServiceRequest},
    common::v1::{KeyValue, any_value},
    metrics::v1::Metric,
    trace::v1::Span,
};
use prost::Message;
use serde_json::{Value, json};

#[derive(Debug, Default)]
pub struct Received {
    pub spans: Vec<Span>,
    pub metrics: Vec<Metric>,
    /// The attributes of the resource that sent the spans.
    pub service: Value,
    pub requests: Vec<(String, HeaderMap)>,
}

impl Received {
    pub fn span(&self, name: &str) -> &Span {
        let named: Vec<_> = self.spans.iter().filter(|span| span.name == name).collect();
        assert_eq!(named.len(), 1, "{name} in {:#?}", self.spans);
        named[0]
    }
}

pub struct Collector {
    pub url: String,
    received: Arc<Mutex<Received>>,
}

impl Collector {
    pub fn start() -> Self {
        let listener = super::loopback_listener();
        let url = format!("http://{}", listener.local_addr().unwrap());
        let received = Arc::default();
        let router = Router::new()
            .fallback(receive)
            .with_state(Arc::clone(&received));
        super::RUNTIME.spawn(axum::serve(listener, router).into_future());
        Self { url, received }
    }

    pub fn received(&self) -> MutexGuard<'_, Received> {
        self.received.lock().unwrap()
    }
}

async fn receive(
    State(received): State<Arc<Mutex<Received>>>,
    uri: Uri,
    headers: HeaderMap,
    body: Bytes,
) {
    let mut received = received.lock().unwrap();
    if uri.path().ends_with("/traces") {
        for sender in ExportTraceServiceRequest::decode(body)
            .unwrap()
            .resource_spans
        {
            received.service = attributes(&sender.resource.unwrap().attributes);
            received
                .spans
                .extend(sender.scope_spans.into_iter().flat_map(|scope| scope.spans));
        }
    } else {
        for sender in ExportMetricsServiceRequest::decode(body)
            .unwrap()
            .resource_metrics
        {
            received.metrics.extend(
                sender
                    .scope_metrics
                    .into_iter()
                    .flat_map(|scope| scope.metrics),
            );
        }
    }
    received.requests.push((uri.path().to_owned(), headers));
}

/// Attributes as a JSON object, for comparing.
pub fn attributes(all: &[KeyValue]) -> Value {
    let plain = |pair: &KeyValue| match pair.value.clone().unwrap().value.unwrap() {
        any_value::Value::StringValue(text) => json!(text),
        any_value::Value::IntValue(number) => json!(number),
        other => json!(format!("{other:?}")),
    };
    all.iter()
        .map(|pair| (pair.key.clone(), plain(pair)))
        .collect()
}

pub fn hex(id: &[u8]) -> String {
    id.iter().map(|byte| format!("{byte:02x}")).collect()
}
