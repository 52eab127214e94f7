"""A search by models of every output, in a trust region around the best point.

`history` holds the results, `local_models` fits Gaussian processes to those near the centre,
`region` adapts where they are trusted, `proposals` picks candidates, and `search` ties them
together. All of it works in the unit cube, and minimises.
"""
