name: wreck-it

on:
  schedule:
    - cron: "17,47 * * * *"
  workflow_dispatch:

concurrency:
  group: wreck-it
  cancel-in-progress: false

# All is done with PAT_TOKEN, since the workflow's own token cannot start a cloud agent.
permissions:
  contents: read

jobs:
  ralph:
    name: ralph
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false

      - name: Get wreck-it
        uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          repository: ${{ vars.WRECK_IT_REPOSITORY }}
          ref: ${{ vars.WRECK_IT_REF }}
          path: .wreck-it-action
          persist-credentials: false

      # Install here whatever your project's checks need.

      - uses: ./.wreck-it-action/action # zizmor: ignore[self-repository] It is another repository, checked out above.
        with:
          ralph: all
        env:
          GITHUB_TOKEN: ${{ secrets.PAT_TOKEN }}
          WRECK_IT_REPOSITORY: ${{ vars.WRECK_IT_REPOSITORY }}
          WRECK_IT_REF: ${{ vars.WRECK_IT_REF }}
