name: opatlas
description: Collect or measure operators, say what changed in their support, and publish the reference.

inputs:
  sources:
    description: What to collect or measure into `snapshot`, one per line. By default, the site's sources.
  device:
    description: Measure on this device, such as CUDA. By default, registrations are only collected.
  samples:
    description: Scripts whose calls are measured too, one per line.
  only:
    description: Patterns for the operators to measure, one per line.
  snapshot:
    description: The file to write, for the site to read. Needed with `sources` or `device`.
  catalog:
    description: The `path` of the catalogue to compare, if the site has several.
  fail-on:
    description: Fail a run that does not publish on `breaking` changes, or on `any`.
  builder:
    description: mkdocs, properdocs, zensical or none. By default, the one that the site's file is named after.
  export-to:
    description: Where the pages go before Zensical builds them.
    default: docs/operators
  site:
    description: The folder to publish. By default, the `site_dir` that the builder reads.
  to:
    description: Where the site is published. A git branch is pushed.
    default: git:gh-pages
  publish:
    description: Whether to publish, and to keep this run as the base of later ones.
    default: ${{ github.event_name == 'push' && github.ref == format('refs/heads/{0}', github.event.repository.default_branch) }}
  working-directory:
    description: The folder of mkdocs.yml or zensical.toml.
    default: .

runs:
  using: composite
  steps:
    # Inputs reach the script only as variables, so that none is read as shell code.
    - shell: bash
      run: bash "$GITHUB_ACTION_PATH/.ci/action"
      env:
        INPUT_SOURCES: ${{ inputs.sources }}
        INPUT_DEVICE: ${{ inputs.device }}
        INPUT_SAMPLES: ${{ inputs.samples }}
        INPUT_ONLY: ${{ inputs.only }}
        INPUT_SNAPSHOT: ${{ inputs.snapshot }}
        INPUT_CATALOG: ${{ inputs.catalog }}
        INPUT_FAIL_ON: ${{ inputs.fail-on }}
        INPUT_BUILDER: ${{ inputs.builder }}
        INPUT_EXPORT_TO: ${{ inputs.export-to }}
        INPUT_SITE: ${{ inputs.site }}
        INPUT_TO: ${{ inputs.to }}
        INPUT_PUBLISH: ${{ inputs.publish }}
        INPUT_WORKING_DIRECTORY: ${{ inputs.working-directory }}
        BASE_BRANCH: ${{ github.base_ref || github.event.repository.default_branch }}
