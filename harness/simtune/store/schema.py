"""The tables of study.sqlite."""

TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    """CREATE TABLE points (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        iteration INTEGER NOT NULL,
        role TEXT NOT NULL,
        parameters TEXT NOT NULL
    )""",
    "CREATE INDEX points_by_iteration ON points (run, iteration)",
    """CREATE TABLE attempts (
        id INTEGER PRIMARY KEY,
        point INTEGER NOT NULL REFERENCES points,
        final INTEGER NOT NULL,
        status TEXT NOT NULL,
        objective REAL,
        outputs TEXT NOT NULL,
        message TEXT NOT NULL,
        seconds REAL NOT NULL,
        seat INTEGER,
        finished REAL NOT NULL
    )""",
    # However often a point is tried, one attempt counts.
    "CREATE UNIQUE INDEX one_result ON attempts (point) WHERE final",
    """CREATE TABLE iterations (
        run INTEGER NOT NULL,
        iteration INTEGER NOT NULL,
        sigma REAL NOT NULL,
        repairs INTEGER NOT NULL,
        restarts INTEGER NOT NULL,
        stop_reason TEXT,
        PRIMARY KEY (run, iteration)
    )""",
    "CREATE TABLE arrays (run INTEGER, name TEXT, npy BLOB NOT NULL, PRIMARY KEY (run, name))",
    # A tuning's CMA-ES runs, under a digest of what was asked for, and its trials.
    "CREATE TABLE batches (task TEXT PRIMARY KEY, result BLOB NOT NULL)",
    """CREATE TABLE trials (
        trial INTEGER NOT NULL,
        generation INTEGER NOT NULL,
        iterations INTEGER NOT NULL,
        runs INTEGER NOT NULL,
        utility REAL,
        ert REAL,
        fce REAL,
        config TEXT NOT NULL,
        PRIMARY KEY (trial, iterations)
    )""",
)
