//! Makes a task of a tool that is built at run time.

use std::sync::Arc;

use crate::Tool;
use crate::handler::TaskSupport;

impl Tool {
    /// Runs as a task for a client that has tasks, and as a plain call for the others, like
    /// `#[tool(task)]`.
    #[must_use]
    pub fn task(mut self) -> Self {
        let handler = self.item.handler;
        self.item.handler = Arc::new(move |call| {
            let handler = handler.clone();
            Box::pin(async move {
                call.context.start_task().await?;
                handler(call).await
            })
        });
        self.deferred_task()
    }

    /// Like [`task`](Self::task), but the handler chooses the moment, with
    /// [`Context::start_task`](crate::Context::start_task).
    #[must_use]
    pub fn deferred_task(mut self) -> Self {
        if self.item.tool.task == TaskSupport::Never {
            self.item.tool.task = TaskSupport::Optional;
        }
        self
    }

    /// Refuses a client that has no tasks, like `#[tool(task = "required")]`. It implies
    /// [`task`](Self::task), unless it follows [`deferred_task`](Self::deferred_task).
    #[must_use]
    pub fn require_task(mut self) -> Self {
        if self.item.tool.task == TaskSupport::Never {
            self = self.task();
        }
        self.item.tool.task = TaskSupport::Required;
        self
    }
}
