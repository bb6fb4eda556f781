"""The stated limits. Input past one is refused before any work is spent on it."""

MAX_WINDOW = 10**8
MAX_RANKED_HISTORY = 10**10
"""Windows times their rows, where each window of a history needs a quantile or a MAD."""
QUICK_RANKED_HISTORY = 10**7
"""Past this, such a history is worked out only for a gate or a time column."""
MAX_ROUNDS = 10**9
MAX_BATCH = 10**7
"""Arrivals from one retraining of our own detectors to the next."""
MAX_HORIZON = 10**12
MAX_KEPT_CELLS = 10**8
"""Records times features of an attack that is kept in memory or exported."""
KERNEL_ROWS = 5000
"""A kernel detector's largest window of stored points, and its default window under ``grow``. Its
radius and its false alarms are measured on no more rows."""
MAX_KERNEL_WINDOW = 50_000
MAX_NEIGHBOURS = 200
MAX_NEIGHBOUR_WINDOW = 100_000
MAX_NEIGHBOUR_PAIRS = 10**10
"""Distances between rows, in following a nearest-neighbour detector over a file."""
QUICK_NEIGHBOUR_PAIRS = 10**8
"""Past this, it is followed only for a gate."""
MAX_DIGITS = 200
"""Characters in a number given as an option."""
MAX_EXPONENT = 100
"""A number given as an option is 0, or lies between 10 to the minus and plus this power."""
MAX_ROWS = 10**8
MAX_COLUMNS = 10**4
MAX_GROUPS = 10**5
"""Distinct values in the column of ``--by``."""
MAX_CATEGORIES = 1000
"""Distinct values in one categorical column."""
MAX_CELLS = 5 * 10**8
"""Rows times columns of a table, and rows times coordinates once it is encoded."""
MAX_CELL_LENGTH = 10**5
"""Characters in one cell."""
MAX_LINE_LENGTH = 10**6
"""Characters in one line that ``watch`` reads."""
MAX_RECORD_LINES = 100
"""Lines that one record with a quoted cell may span in ``watch``."""
MAX_LINE_BYTES = 10**7
"""One line of a CSV file."""
MAX_UNPACKED_BYTES = 2 * 2**30
"""The size of a text file or workbook once it is unpacked."""
MAX_MAGNITUDE = 1e100
"""The size of a number in a table, so that sums of squares stay finite."""
MAX_SECONDS = 1e11
"""How far from 1970 a metric's time may lie. A larger number is a count of some smaller unit."""
LARGEST_COUNT = 1e300
"""A floor in floating point stops here, since infinity means unreachable."""
MAX_COUNT_DIGITS = 10_000
"""Digits in an exact count of records."""
MAX_RECORDS = 10**12
"""Records, genuine or decoy, in a plan or a limit."""
MAX_SHARES = 10**6
"""Categories whose shares are estimated or protected."""
MAX_DESIGN_CELLS = 2_000
MAX_HYPOTHESES = 100
"""Hypotheses that each get their own decoys, against a blind learner."""
MAX_RELEASE = 10**8
"""Rows of a release, or of a sample drawn from a mixture."""
MAX_COEFFICIENTS = 100
MAX_RANGE_SIGMAS = 500
"""Width of the range of a Gaussian mean in `limits`, in standard deviations."""
MAX_PROBED_ARRIVALS = 10**6
"""Records in one run against a probed detector."""
MAX_PROMQL_LENGTH = 50_000
"""Characters in the expression of one rule."""
MAX_PROMQL_NESTING = 50
"""Parentheses within parentheses in one expression."""
MAX_PROMQL_OPERATORS = 300
"""Operators and ranges in one expression."""
MAX_LABEL_LENGTH = 10**4
"""Characters in a label that a rule makes."""
MAX_RULE_NODES = 2 * 10**6
"""Series that all subexpressions of a set of rules compute."""
MAX_RULE_PASSES = 20
"""Recording rules in a chain where each reads one that comes later."""
MAX_PROMTOOL_SAMPLES = 10_000
"""Samples in one query of ``promtool test rules``, which is promtool's own limit."""
MAX_PROMTOOL_SLOTS = 10**7
"""Places on the time grid of one series in a promtool test, with a sample or without."""
