//! What `#[trace_rtic]` puts round a software task.

use crate::Interrupt;
use crate::bind::sites::Site;
use core::future::poll_fn;
use core::pin::Pin;

/// Runs `body`, each poll of it as the task that `site` names.
pub fn poll_as_task<F: Future>(
    site: &'static Site,
    mut body: Pin<&mut F>,
) -> impl Future<Output = F::Output> {
    poll_fn(move |context| {
        let _task = Interrupt::enter(Some(site));
        body.as_mut().poll(context)
    })
}
