{
  description = "Works through a backlog with coding agents, and lands only what it has verified";

  inputs.nixpkgs.url = "github:NixOS/nixpkgs/nixos-unstable";

  outputs =
    { self, nixpkgs }:
    let
      systems = [ "x86_64-linux" "aarch64-linux" "aarch64-darwin" ];
      forEachSystem = make: nixpkgs.lib.genAttrs systems (system: make nixpkgs.legacyPackages.${system});
    in
    {
      packages = forEachSystem (pkgs: {
        default = pkgs.rustPlatform.buildRustPackage {
          pname = "wreck-it";
          inherit ((nixpkgs.lib.importTOML ./Cargo.toml).workspace.package) version;
          src = self;
          cargoLock.lockFile = ./Cargo.lock;
          nativeBuildInputs = [ pkgs.installShellFiles pkgs.makeWrapper ];

          # The tests start processes and servers in ways that the build sandbox does not allow.
          doCheck = false;

          postInstall = ''
            $out/bin/wreck-it generate man man
            installManPage man/*
            installShellCompletion --cmd wreck-it \
              --bash <($out/bin/wreck-it completions bash) \
              --fish <($out/bin/wreck-it completions fish) \
              --zsh <($out/bin/wreck-it completions zsh)
            wrapProgram $out/bin/wreck-it --suffix PATH : ${pkgs.git}/bin
          '';

          meta = {
            license = nixpkgs.lib.licenses.mit;
            mainProgram = "wreck-it";
          };
        };
      });

      devShells = forEachSystem (pkgs: {
        default = pkgs.mkShell {
          packages = with pkgs; [ cargo clippy git nodejs_latest rustc rustfmt ];
        };
      });
    };
}
