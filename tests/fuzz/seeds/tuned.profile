{
  "version": 1,
  "devices": {
    "NVIDIA H100 80GB HBM3": {
      "stress": { "patch_words": 32, "sequence": "lssl", "spread": 64 },
      "divergence": { "branch_cycles": 31.5, "base_cycles": 4.0e2 }
    },
    "b\u00e9": { "divergence": { "branch_cycles": 0 }, "later": [null, true, [1]] }
  }
}
