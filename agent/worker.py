"""`footnote worker`: carries out runs that the app has queued, on any machine."""

import json
import threading
import time

from agent.broker import TASK, Broker
from agent.dispatch import carry_out
from agent.engine import Engine
from agent.errors import SetupError
from agent.services import Services, log, log_fault, start_logging

RESEND_AFTER_SECONDS = 20


def work(engine: Engine) -> None:
    """Returns after SIGTERM, once the runs in hand are finished."""
    services = engine.services
    if services.broker is None:
        raise SetupError("A worker needs FOOTNOTE_BROKER_URL. See docs/deployment.md.")
    services.broker.check()
    start_logging()
    confined = services.sandbox.protection().confined
    import agent.loop.graph  # noqa: F401  (The first question should not wait for it.)

    celery = services.broker.celery
    celery.task(name=TASK)(lambda run_id: carry_out(services, run_id))
    threading.Thread(target=_resend_lost_runs, args=[services, services.broker], daemon=True).start()
    log.info(json.dumps({"event": "worker", "confined": confined, "runs_at_once": services.settings.runs_at_once}))
    celery.Worker(
        pool="threads",  # Runs wait on the model and on the sandbox's processes.
        concurrency=services.settings.runs_at_once,
        hostname=services.store.runs.process.replace(" ", "-"),
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
        quiet=True,
    ).start()


def _resend_lost_runs(services: Services, broker: Broker) -> None:
    """Redis may lose a message, or be down when it is sent. The database does not, and a second copy is harmless."""
    while True:
        try:
            for run_id in services.store.runs.unclaimed(RESEND_AFTER_SECONDS):
                broker.send(run_id)
        except Exception as error:
            log_fault("resending", error)
        time.sleep(RESEND_AFTER_SECONDS / 4)
