"""The real command line, with a model that misbehaves. Arguments: SECONDS_A_BATCH CHECK COMMAND...

A text with KILL in it kills the process, and one with RAISE raises. CHECK `unchecked` cuts the pending check out of
the commit, to show that the tests notice.
"""

import hashlib
import os
import signal
import sys
import time


def program(seconds=0.0, check="checked"):
    return [sys.executable, "-P", __file__, str(seconds), check]


def rig(seconds, check):
    from moodwire.models.model import Model
    from moodwire.store import scripts, workers

    predict = Model.predict

    def misbehave(self, texts, langs=None, **more):
        joined = " ".join(texts)
        if "KILL" in joined:
            os.kill(os.getpid(), signal.SIGKILL)
        if "RAISE" in joined:
            raise ArithmeticError("rigged")
        time.sleep(seconds * joined[-1:].isdigit())  # a ledger's posts, not the worker's own trial of the model
        return predict(self, texts, langs, **more)

    Model.predict = misbehave
    if check == "unchecked":
        name = workers.commit.__name__
        source = scripts.SCRIPTS[name]()[0].replace(b"local finished = finished_elsewhere()", b"local finished = {}")
        scripts.SCRIPTS[name] = lambda: (source, hashlib.sha1(source).hexdigest())


if __name__ == "__main__":
    from moodwire.cli.main import main

    rig(float(sys.argv.pop(1)), sys.argv.pop(1))
    main()
