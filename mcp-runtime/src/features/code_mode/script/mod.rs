//! `run_code`: takes one script through a worker, and makes its calls.
//!
//! In revision 2026-07-28 a question ends the request, and the answer comes with a new one. The
//! round is held open until every call has ended or is asking, and what the script was told is
//! sealed into the state. The next round tells a new worker the same, and goes on from there.

mod calls;
mod clock;
mod journal;
mod output;

use std::future::poll_fn;
use std::io;
use std::pin::pin;
use std::sync::Arc;
use std::task::Poll;

use tokio::time::{sleep_until, timeout_at};

use self::calls::Calls;
pub(super) use self::calls::MakeCall;
use self::clock::{Allowance, Clock};
use self::journal::Journal;
use self::output::{Failure, Output};
use super::pool::{Pool, Worker};
use super::wire::{Event, Report};
use crate::context::RoundHold;
use crate::settings::CodeMode;
use crate::{Context, Error, ToolResult};

pub(super) async fn run<'a>(
    code: &str,
    context: &'a Context,
    pool: &Arc<Pool>,
    limits: &'a CodeMode,
    make_call: &'a MakeCall<'a>,
) -> Result<ToolResult, Error> {
    let start_by = Allowance::paused(limits.script_time).run();
    let Ok(Some(slot)) = timeout_at(start_by, pool.slot()).await else {
        let workers = limits.workers;
        return Ok(ToolResult::error(format!(
            "The script did not start: all {workers} workers are busy. Try again later."
        )));
    };
    let leased = timeout_at(start_by, pool.lease(slot))
        .await
        .unwrap_or_else(|late| Err(late.into()));
    let mut lease = leased.map_err(|cause| {
        Error::setup(format_args!("the script's worker did not start: {cause}"))
    })?;

    let mut clock = Clock::start();
    let journal = Journal::open(context, clock.now(), limits.replay_size)?;
    clock.carried = journal.elapsed();
    let mut script = Script {
        context,
        limits,
        worker: &mut lease.worker,
        calls: Calls::new(make_call),
        output: Output::new(limits.output_size),
        journal,
        round: context.hold_round(),
        clock,
        time: Allowance::paused(limits.script_time),
        compute: Allowance::paused(limits.compute_time),
    };
    let ending = script.drive(code).await;
    let Script {
        mut calls,
        output,
        mut time,
        round: _round,
        ..
    } = script;
    drop(lease);

    let Err(failure) = ending else {
        return Ok(output.into_success());
    };
    // Cutting a call short would leave its effect unknown.
    let calls_end = poll_fn(|task| {
        calls.advance(task);
        if calls.are_working() {
            Poll::Pending
        } else {
            Poll::Ready(())
        }
    });
    let _ = timeout_at(time.run(), calls_end).await;
    Ok(output.into_error(failure, code, calls.account()))
}

struct Script<'a, 'w> {
    context: &'a Context,
    limits: &'a CodeMode,
    worker: &'w mut Worker,
    calls: Calls<'a>,
    output: Output,
    journal: Journal,
    round: RoundHold,
    clock: Clock,
    time: Allowance,
    compute: Allowance,
}

/// How the worker ended its turn.
enum Turn {
    Idle { wake_at: Option<u64> },
    Finished,
}

impl Script<'_, '_> {
    async fn drive(&mut self, code: &str) -> Result<(), Failure> {
        let start = Event::Start {
            code: code.to_owned(),
            seed: self.journal.seed,
            at: self.journal.started,
        };
        let mut turn = self.tell(&start).await?;
        for event in self.journal.events.clone() {
            if let Event::Settled { call, outcome, .. } = &event {
                self.calls.replay(*call, outcome);
            }
            turn = self.tell(&event).await?;
        }
        while let Turn::Idle { wake_at } = turn {
            self.calls.start(self.context, self.limits.concurrent_calls);
            let event = self.next_event(wake_at).await?;
            self.journal.record(&event);
            turn = self.tell(&event).await?;
        }
        Ok(())
    }

    /// Gives the worker its turn. Calls that are running go on meanwhile.
    async fn tell(&mut self, event: &Event) -> Result<Turn, Failure> {
        let (time_up, compute_up) = (self.time.run(), self.compute.run());
        let turn = timeout_at(time_up.min(compute_up), async {
            // A worker that stops reading has said why, or else its end is noticed below.
            let _ = self.worker.send(event).await;
            loop {
                let report = self
                    .receive()
                    .await
                    .map_err(|cause| format!("The script's worker failed: {cause}"))?;
                if let Some(turn) = self.take_in(report)? {
                    return Ok(turn);
                }
            }
        });
        let turn = turn.await;
        self.compute.pause();
        match turn {
            Ok(turn) => turn,
            Err(_) if time_up <= compute_up => Err(self.out_of_time()),
            Err(_) => Err(format!(
                "The script timed out: it computed for over its time limit of {:?}",
                self.limits.compute_time
            )
            .into()),
        }
    }

    async fn receive(&mut self) -> io::Result<Report> {
        let mut report = pin!(self.worker.receive());
        poll_fn(|task| {
            self.calls.advance(task);
            report.as_mut().poll(task)
        })
        .await
    }

    fn take_in(&mut self, report: Report) -> Result<Option<Turn>, Failure> {
        match report {
            Report::Log(line) => self.output.log(&line),
            Report::Returned(value) => self.output.returned = Some(value),
            Report::Call { tool, arguments } => self.add_call(tool, arguments)?,
            Report::Idle { wake_at } => return Ok(Some(Turn::Idle { wake_at })),
            Report::Finished => return Ok(Some(Turn::Finished)),
            Report::Failed { message, line } => return Err(Failure { message, line }),
            Report::OutOfMemory => return Err(self.out_of_memory()),
            Report::Ready { .. } => {
                return Err("The script's worker spoke out of turn".to_owned().into());
            }
        }
        Ok(None)
    }

    fn add_call(&mut self, tool: String, arguments: String) -> Result<(), Failure> {
        // No tool has so long a name, and the error will quote it.
        let tool = crate::support::excerpt(&tool);
        if self.calls.count() >= self.limits.calls {
            return Err(format!(
                "The script went over its limit of {} tool calls",
                self.limits.calls
            )
            .into());
        }
        if self.calls.waiting_bytes() + arguments.len() > self.limits.memory_size {
            return Err(self.out_of_memory());
        }
        if !self.journal.agrees(self.calls.count(), &tool, &arguments) {
            return Err(
                "The script was stopped: it made other calls after the question than before"
                    .to_owned()
                    .into(),
            );
        }
        self.calls.add(tool, arguments);
        Ok(())
    }

    /// Waits for a call to end or a timer to come due. The round may end here, and nowhere else.
    async fn next_event(&mut self, wake_at: Option<u64>) -> Result<Event, Failure> {
        let mut timer = pin!(wake_at.map(|at| sleep_until(self.clock.instant_of(at))));
        let mut time_up = pin!(sleep_until(self.time.run()));
        let event = poll_fn(|task| {
            self.round.set(true);
            self.calls.advance(task);
            if let Some((call, outcome)) = self.calls.next_untold() {
                return Poll::Ready(Ok(Event::Settled {
                    call,
                    outcome,
                    at: self.clock.now(),
                }));
            }
            if timer
                .as_mut()
                .as_pin_mut()
                .is_some_and(|timer| timer.poll(task).is_ready())
            {
                return Poll::Ready(Ok(Event::Tick {
                    at: self.clock.now(),
                }));
            }
            if !self.calls.are_asking() {
                time_up.as_mut().reset(self.time.run());
                return time_up
                    .as_mut()
                    .poll(task)
                    .map(|()| Err(self.out_of_time()));
            }
            // The time that a person takes to answer is not the script's.
            self.time.pause();
            if self.context.has_rounds() && !self.journal.save(self.context) {
                return Poll::Ready(Err(self.too_much_to_replay()));
            }
            self.round.set(false);
            Poll::Pending
        });
        event.await
    }

    fn out_of_time(&self) -> Failure {
        format!(
            "The script timed out: it ran for over its time limit of {:?}",
            self.limits.script_time
        )
        .into()
    }

    fn out_of_memory(&self) -> Failure {
        format!(
            "The script ran out of memory: its limit is {} bytes",
            self.limits.memory_size
        )
        .into()
    }

    fn too_much_to_replay(&self) -> Failure {
        let limit = self.limits.replay_size;
        format!(
            "A tool has a question for the user, but the results so far are over the {limit} bytes that can be kept \
             until the answer. Call that tool earlier, or in a script of its own."
        )
        .into()
    }
}
