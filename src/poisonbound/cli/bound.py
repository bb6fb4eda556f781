"""``poisonbound bound``."""

import poisonbound
from poisonbound.cli.command import plain_command

bound = plain_command(
    poisonbound.bound,
    """Prove how many records it takes to poison a detector, without data.

    ```
    poisonbound bound --policy average-out --window 1000 --gap 2
    poisonbound bound --policy oldest-out --window 1440 --sigmas 3 --distance 10
    poisonbound bound --policy grow --window 1000 --points 5000
    ```

    Numbers are read exactly, as decimals or fractions: 0.07, 5/2, 1e6.
    """,
    common="policy window gap sigmas distance",
)
