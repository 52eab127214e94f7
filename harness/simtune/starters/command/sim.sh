#!/bin/sh
# Replace this with your own simulation. Exit with a non-zero code to mark a candidate as failed.
# $1 holds {"gain": 1.0, "hold": 0.02}; write a number or {"distance": 38.7} to $2.
LC_ALL=C awk -F '[{}":, ]+' '{
    for (i = 2; i < NF; i += 2) p[$i] = $(i + 1)
    printf "{\"distance\": %.17g}\n", 36 + log(p["gain"] / 3) ^ 2 + 400 * (p["hold"] - 0.05) ^ 2
}' "$1" > "$2"
