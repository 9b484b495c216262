//! OTLP traces and metrics of calls, under OpenTelemetry's conventions for MCP.

mod export;
mod inner_spans;
mod operation;

use std::sync::Arc;

use opentelemetry::InstrumentationScope;
use opentelemetry::metrics::{Histogram, MeterProvider};
use opentelemetry::trace::TracerProvider;
use opentelemetry_sdk::trace::SdkTracer;

use self::export::Providers;
pub(crate) use self::inner_spans::layer;
use self::operation::Operation;
use crate::dispatch::extension::Observer;
use crate::dispatch::{Blueprint, Extension};
use crate::support::BoxFuture;
use crate::{Call, Error};

/// In seconds, as the conventions advise.
const BUCKETS: [f64; 14] = [
    0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0, 10.0, 30.0, 60.0, 120.0, 300.0,
];

struct Telemetry {
    providers: Providers,
    tracer: Option<SdkTracer>,
    durations: Option<Histogram<f64>>,
}

/// Adds nothing to the server unless the `OTEL_*` variables name an endpoint.
pub(crate) fn install(blueprint: &mut Blueprint) -> Result<(), Error> {
    let providers = Providers::from_environment(&blueprint.settings);
    if providers.traces.is_none() && providers.metrics.is_none() {
        return Ok(());
    }
    let scope = InstrumentationScope::builder(env!("CARGO_PKG_NAME"))
        .with_version(env!("CARGO_PKG_VERSION"))
        .build();
    let tracer = providers
        .traces
        .as_ref()
        .map(|traces| traces.tracer_with_scope(scope.clone()));
    let durations = providers.metrics.as_ref().map(|metrics| {
        let meter = metrics.meter_with_scope(scope);
        let histogram = meter
            .f64_histogram("mcp.server.operation.duration")
            .with_unit("s");
        histogram
            .with_description("How long the server took over an MCP request.")
            .with_boundaries(BUCKETS.into())
            .build()
    });
    blueprint.extensions.push(Arc::new(Telemetry {
        providers,
        tracer,
        durations,
    }));
    Ok(())
}

impl Extension for Telemetry {
    fn observe(&self, call: &Call, span: &tracing::Span) -> Option<Observer> {
        let operation = Operation::begin(call, span, self.tracer.as_ref(), self.durations.clone());
        Some(Box::new(move |outcome| operation.finish(outcome)))
    }

    fn finish(&self) -> BoxFuture<'_, ()> {
        Box::pin(self.providers.flush())
    }
}
