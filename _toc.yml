format: jb-book
root: book/intro
parts:
  - caption: "Part I: the lattice gas"
    chapters:
      - file: book/lattice/world
  - caption: Reference
    chapters:
      - file: book/reference/glossary
      - file: book/reference/bibliography
