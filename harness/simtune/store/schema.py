"""The tables of study.sqlite."""

TABLES = (
    "CREATE TABLE meta (key TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # An evaluation is a point with its result, which sums up the point's simulations.
    """CREATE TABLE points (
        id INTEGER PRIMARY KEY,
        run INTEGER NOT NULL,
        iteration INTEGER NOT NULL,
        role TEXT NOT NULL,
        parameters TEXT NOT NULL,
        digest INTEGER NOT NULL
    )""",
    "CREATE INDEX points_by_iteration ON points (run, iteration)",
    "CREATE INDEX points_by_digest ON points (digest)",
    """CREATE TABLE results (
        point INTEGER PRIMARY KEY REFERENCES points,
        run INTEGER NOT NULL,
        status TEXT NOT NULL,
        objective REAL,
        outputs TEXT NOT NULL,
        message TEXT NOT NULL,
        seconds REAL NOT NULL,
        seat INTEGER,
        violation REAL
    )""",
    "CREATE INDEX results_by_merit ON results (run, violation, objective)",
    """CREATE TABLE simulations (
        id INTEGER PRIMARY KEY,
        point INTEGER NOT NULL REFERENCES points,
        iteration INTEGER NOT NULL,
        scenario TEXT,
        seed INTEGER
    )""",
    "CREATE INDEX simulations_by_point ON simulations (point)",
    """CREATE TABLE attempts (
        id INTEGER PRIMARY KEY,
        simulation INTEGER NOT NULL REFERENCES simulations,
        final INTEGER NOT NULL,
        status TEXT NOT NULL,
        objective REAL,
        outputs TEXT NOT NULL,
        message TEXT NOT NULL,
        seconds REAL NOT NULL,
        seat INTEGER,
        finished REAL NOT NULL
    )""",
    # However often a simulation is tried, one attempt counts.
    "CREATE UNIQUE INDEX one_result ON attempts (simulation) WHERE final",
    # What a warm start's folder has simulated already, under a digest of the request.
    "CREATE TABLE inherited (request BLOB PRIMARY KEY, measurement TEXT NOT NULL)",
    # After each batch of a search; the last two are those of its leader so far.
    """CREATE TABLE iterations (
        run INTEGER NOT NULL,
        iteration INTEGER NOT NULL,
        sigma REAL NOT NULL,
        repairs INTEGER NOT NULL,
        restarts INTEGER NOT NULL,
        violation REAL,
        objective REAL,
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
