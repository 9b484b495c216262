//! QuickJS, joined to the parent's events. What a script sees is in the JavaScript files beside
//! this one.

use std::cell::Cell;
use std::sync::mpsc::Receiver;

use rquickjs::context::EvalOptions;
use rquickjs::{
    CatchResultExt, Context, Ctx, Function, Module, Object, Result, Runtime, TypedArray, Value,
};

use super::allocator::LimitedAllocator;
use super::report::send;
use super::source;
use crate::wire::{ClockReading, Event, Outcome, Report, WorkerLimits};

/// Runs a module, and gives its exports.
fn load<'js>(
    js: &Ctx<'js>,
    imports: &[(&str, &str)],
    (name, source): (&str, &str),
) -> Result<Object<'js>> {
    for &(name, source) in imports {
        Module::declare(js.clone(), name, source)?;
    }
    // None of them awaits, so each has run by the time that `eval` returns.
    let (module, loaded) = Module::declare(js.clone(), name, source)?.eval()?;
    loaded.result::<()>().transpose()?;
    module.namespace()
}

macro_rules! module {
    ($name:literal) => {
        ($name, include_str!(concat!("js/", $name)))
    };
}

/// Prepares the engine, calls `ready`, and runs the script that `events` bring.
pub(super) fn run(
    limits: WorkerLimits,
    ready: impl FnOnce(),
    events: &Receiver<Event>,
) -> std::result::Result<(), String> {
    let text = |error: rquickjs::Error| error.to_string();
    let runtime =
        Runtime::new_with_alloc(LimitedAllocator::new(limits.memory_bytes)).map_err(text)?;
    runtime.set_max_stack_size(limits.stack_bytes);
    runtime.set_host_promise_rejection_tracker(Some(Box::new(|js, promise, reason, handled| {
        // This fails only with the stack full, and then the script's own error says so.
        let tracked = js
            .userdata::<Script>()
            .map(|script| script.call("track", (promise, reason, handled)));
        if let Some(Err(_)) = tracked {
            js.catch();
        }
    })));
    Context::full(&runtime).map_err(text)?.with(|js| {
        let serve = || {
            let script = Script::prepare(&js, limits)?;
            ready();
            events
                .iter()
                .try_for_each(|event| script.handle(&js, event))
        };
        serve().catch(&js).map_err(|error| error.to_string())
    })
}

/// The functions that `script.js` gives the worker.
#[derive(Clone)]
struct Script<'js>(Object<'js>);

// SAFETY: the engine keeps values only under this unsafe trait, whose derive is a heavy
// dependency. `Changed` is this type with its one lifetime, that of the engine, replaced.
#[allow(unsafe_code)]
unsafe impl<'js> rquickjs::JsLifetime<'js> for Script<'js> {
    type Changed<'to> = Script<'to>;
}

impl<'js> Script<'js> {
    fn prepare(js: &Ctx<'js>, limits: WorkerLimits) -> Result<Self> {
        let imports = [module!("clock.js"), module!("json.js")];
        let connect: Function = load(js, &imports, module!("script.js"))?.get("connect")?;
        let script = Self(connect.call((host(js, limits)?,))?);
        js.store_userdata(script.clone())
            .map_err(|_| rquickjs::Error::Unknown)?;
        Ok(script)
    }

    fn call(&self, name: &str, arguments: impl rquickjs::function::IntoArgs<'js>) -> Result<()> {
        self.0.get::<_, Function>(name)?.call(arguments)
    }

    fn handle(&self, js: &Ctx<'js>, event: Event) -> Result<()> {
        let set_clock =
            |at: ClockReading| self.call("setClock", (at.unix as f64, at.elapsed as f64));
        match event {
            Event::Start { code, seed, at } => {
                set_clock(at)?;
                match compile(js, &code) {
                    Ok(main) => self.call("start", (main, seed.to_vec()))?,
                    Err(error) => self.call("fail", (error,))?,
                }
            }
            Event::Settled { call, outcome, at } => {
                set_clock(at)?;
                let (kind, text) = match outcome {
                    Outcome::Json(text) => ("json", text),
                    Outcome::Text(text) => ("text", text),
                    Outcome::Error(text) => ("error", text),
                };
                self.call("settle", (call, kind, text))?;
            }
            Event::Tick { at } => {
                set_clock(at)?;
                self.call("fireTimer", ())?;
            }
        }
        if let Err(error) = js.drain_jobs() {
            self.call("fail", (error.into_value(js)?,))?;
        }
        self.call("endTurn", ())
    }
}

/// The script as a function, or the syntax error of the last form that was tried.
fn compile<'js>(js: &Ctx<'js>, code: &str) -> std::result::Result<Value<'js>, Value<'js>> {
    let mut error = Value::new_undefined(js.clone());
    for source in source::candidates(code) {
        let mut options = EvalOptions::default();
        options.strict = false;
        options.filename = Some("script".into());
        match js.eval_with_options(source, options) {
            Ok(main) => return Ok(main),
            Err(_) => error = js.catch(),
        }
    }
    Err(error)
}

/// The functions that the worker gives `script.js`.
fn host<'js>(js: &Ctx<'js>, limits: WorkerLimits) -> Result<Object<'js>> {
    // Keep one character more than the output limit, so that the parent can tell that text was cut.
    let room = limits.output_bytes.saturating_add(4);
    let cut = |mut text: String, room: usize| {
        text.truncate(text.floor_char_boundary(room));
        text
    };
    let log_room = Cell::new(room);
    let log = move |text: String| {
        let room = log_room.get();
        if room > 0 {
            log_room.set(room.saturating_sub(text.len() + 1));
            send(&Report::Log(cut(text, room)));
        }
    };
    let call = |tool, arguments| send(&Report::Call { tool, arguments });
    let returned = move |text| send(&Report::Returned(cut(text, room)));
    let idle = |wake_at: Option<f64>| {
        send(&Report::Idle {
            wake_at: wake_at.map(|at| at as u64),
        })
    };
    let failed = move |message, line| {
        send(&Report::Failed {
            message: cut(message, room),
            line,
        })
    };

    let encode = |js: Ctx<'js>, text: String| TypedArray::<u8>::new_copy(js, text);
    let decode = |bytes: Vec<u8>| String::from_utf8_lossy(&bytes).into_owned();

    let load_web = |js: Ctx<'js>| load(&js, &[module!("url.js")], module!("web.js"));

    let host = Object::new(js.clone())?;
    host.set("log", Function::new(js.clone(), log)?)?;
    host.set("call", Function::new(js.clone(), call)?)?;
    host.set("returned", Function::new(js.clone(), returned)?)?;
    host.set("idle", Function::new(js.clone(), idle)?)?;
    host.set(
        "finished",
        Function::new(js.clone(), || send(&Report::Finished))?,
    )?;
    host.set("failed", Function::new(js.clone(), failed)?)?;
    host.set("encode", Function::new(js.clone(), encode)?)?;
    host.set("decode", Function::new(js.clone(), decode)?)?;
    host.set("loadWeb", Function::new(js.clone(), load_web)?)?;
    Ok(host)
}
