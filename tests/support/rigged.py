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
    from moodwire.store import pipeline

    predict, load_script = Model.predict, pipeline.load_script

    def misbehave(self, texts, langs=None, **more):
        joined = " ".join(texts)
        if "KILL" in joined:
            os.kill(os.getpid(), signal.SIGKILL)
        if "RAISE" in joined:
            raise ArithmeticError("rigged")
        time.sleep(seconds * joined[-1:].isdigit())  # a ledger's posts, not the worker's own trial of the model
        return predict(self, texts, langs, **more)

    def unchecked(name):
        source = load_script(name)[0].replace(b"local finished = finished_elsewhere()", b"local finished = {}")
        return source, hashlib.sha1(source).hexdigest()

    Model.predict = misbehave
    pipeline.load_script = unchecked if check == "unchecked" else load_script


if __name__ == "__main__":
    from moodwire.cli.main import main

    rig(float(sys.argv.pop(1)), sys.argv.pop(1))
    main()
