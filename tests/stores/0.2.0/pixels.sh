#!/bin/bash
# Prints a 256 x 520 table of whole numbers: six bumps in varying amounts, and noise.
awk 'BEGIN {
  for (i = 0; i < 256; ++i) {
    for (j = 0; j < 520; ++j) {
      state = (75 * state + 74) % 65537
      value = state % 16
      for (k = 0; k < 6; ++k) {
        height = 1600 - (i - 50 * k) ^ 2
        if (height > 0) value += int(height * ((j * j * (k + 3) + j * (7 * k + 1)) % (89 + 2 * k)) / 1000)
      }
      printf "%d%s", value, j < 519 ? "," : "\n"
    }
  }
}'
