format: jb-book
root: book/intro
parts:
  - caption: "Part I: the lattice gas"
    chapters:
      - file: book/lattice/claim
      - file: book/lattice/world
      - file: book/lattice/film
      - file: book/lattice/models
      - file: book/lattice/scenarios
      - file: book/lattice/p01_laws
      - file: book/lattice/p02_single_frames
      - file: book/lattice/p03_recall
      - file: book/lattice/p04_mosaic
      - file: book/lattice/p05_matter
      - file: book/lattice/p06_word
      - file: book/lattice/p07_wall
      - file: book/lattice/p08_steering
      - file: book/lattice/p09_reversal
      - file: book/lattice/p10_attribution
      - file: book/lattice/p11_learned_rule
      - file: book/lattice/p12_guessed_world
      - file: book/lattice/scoreboard
  - caption: "Part II: the ball"
    chapters:
      - file: book/ball/world
      - file: book/ball/vision
      - file: book/ball/dynamics
      - file: book/ball/diagnostics
      - file: book/ball/cold_start
      - file: book/ball/repaint
      - file: book/ball/unseen
      - file: book/ball/smaller
      - file: book/ball/published
  - caption: "Part III: what pictures teach"
    chapters:
      - file: book/beyond/rivals
      - file: book/beyond/past
      - file: book/beyond/ball_objects
  - caption: "Part IV: what they do not"
    chapters:
      - file: book/beyond/walls
      - file: book/beyond/report_card
  - caption: "Part V: when a fit becomes a law"
    chapters:
      - file: book/beyond/learned_law
      - file: book/beyond/ball_law
  - caption: "Conclusion, and your own model"
    chapters:
      - file: book/beyond/ball_and_gas
      - file: book/beyond/audit
  - caption: "Appendix: side studies"
    chapters:
      - file: book/beyond/replication
      - file: book/beyond/scaling
      - file: book/beyond/diffusion
      - file: book/beyond/sources
      - file: book/beyond/ball_threads
      - file: book/beyond/agents
  - caption: Reference
    chapters:
      - file: book/reference/glossary
      - file: book/reference/api
      - file: book/reference/ball
      - file: book/reference/audit
      - file: book/reference/methods
      - file: book/reference/commands
      - file: book/reference/reproducing
      - file: book/reference/code
      - file: book/reference/benchmarks
      - file: book/reference/bibliography
