"""A program that has been built with probes and run, and the events of its trace."""

import numpy as np

import diaggen
from diaggen.flow.graph import Flow


class Run:
    def __init__(self, work, globs, line, files, **settings):
        work.write_all(files)
        assert work.cc(globs, f"--exact {line} {' '.join(files)} -o program -lm").stderr == ""
        self.printed = work.run("./program", **settings).stdout
        self.records = diaggen.read_trace("trace.diag", all=True)
        self.flow = Flow.read("trace.diag")

    def where(self, **fields):
        chosen = self.records
        for name, value in fields.items():
            chosen = chosen[chosen[name] == value]
        return chosen

    def only(self, **fields):
        (record,) = self.where(**fields)
        return record

    def source(self, record):
        return self.only(record=record["source"])

    def slice(self, record):
        events = self.flow.slice(event_of(record))
        return self.records[np.isin(self.records["record"] - 1, events)]


def event_of(record):
    return int(record["record"]) - 1


def elements(records):
    return sorted(set(records[["array", "element"]].tolist()))
