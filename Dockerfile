FROM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
# This brings .git too, where Go reads the version.
COPY . .
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 go build -trimpath -ldflags='-s -w' -o /out/ ./cmd/coordinator ./cmd/agent

# Alpine has the TLS authorities, and a shell for the commands of a team.
FROM alpine:3.22
RUN adduser -D -u 10001 chilpan && install -d -o chilpan -g chilpan -m 700 /var/lib/chilpan
COPY --from=build /out/ /usr/local/bin/
USER 10001:10001
ENV CHILPAN_DIR=/var/lib/chilpan
WORKDIR /files
CMD ["coordinator", "serve"]
