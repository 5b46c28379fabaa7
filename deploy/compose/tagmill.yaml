# The configuration of docker-compose.yml. The containers see ./inbox as /inbox.
# After a change: docker compose restart worker
# Restart the indexer too, if it runs, so that a new tag gets its field.
templates:
  files:
    Folder: {}
    Type: {}

pipelines:
  - name: files
    root: /inbox
    template: files
    read: {checksum: SHA256}
    stages:
      - type: rules
        rules:
          - name: describe
            set: {Folder: '{file.folder}', Type: '{file.extension}'}
