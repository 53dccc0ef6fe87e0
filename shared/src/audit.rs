//! The audit log: who signed in, changed someone's rights, promoted or deleted, and when.

wire_types! {
    #[derive(Copy, strum::EnumString, strum::IntoStaticStr, strum::VariantArray)]
    #[serde(rename_all = "snake_case")]
    #[strum(serialize_all = "snake_case")]
    pub enum Action {
        SignedIn,
        FailedSignIn,
        Invited,
        RevokedInvitation,
        Joined,
        ChangedRole,
        RemovedMember,
        ChangedPassword,
        ResetPassword,
        CreatedToken,
        RevokedToken,
        Promoted,
        RolledBack,
        DeletedDetector,
        DeletedDataset,
        DeletedJob,
        DeletedReview,
        DeletedFactChecks,
        FreedSpace,
        RestoredBackup,
    }

    pub struct AuditEntry {
        pub id: String,
        pub created: String,
        /// A member's name, or who ran the command. Empty for a failed sign-in under a name that no account has.
        pub actor: String,
        pub action: Action,
        /// What it was done to, in words. For a sign-in, where it came from.
        pub subject: String,
    }

    pub struct AuditPage {
        /// The newest first.
        pub entries: Vec<AuditEntry>,
        /// Give it as `before` for the next page. Absent on the last one.
        pub older: Option<String>,
    }
}

impl Action {
    pub fn all() -> &'static [Self] {
        <Self as strum::VariantArray>::VARIANTS
    }

    pub fn name(self) -> &'static str {
        self.into()
    }

    pub fn title(self) -> &'static str {
        match self {
            Self::SignedIn => "Signed in",
            Self::FailedSignIn => "Failed to sign in",
            Self::Invited => "Made an invitation",
            Self::RevokedInvitation => "Revoked an invitation",
            Self::Joined => "Joined",
            Self::ChangedRole => "Changed a role",
            Self::RemovedMember => "Removed a member",
            Self::ChangedPassword => "Chose a new password",
            Self::ResetPassword => "Reset a password",
            Self::CreatedToken => "Made an API token",
            Self::RevokedToken => "Revoked an API token",
            Self::Promoted => "Promoted a detector",
            Self::RolledBack => "Rolled back",
            Self::DeletedDetector => "Deleted a detector",
            Self::DeletedDataset => "Deleted a dataset",
            Self::DeletedJob => "Deleted a job",
            Self::DeletedReview => "Deleted a review",
            Self::DeletedFactChecks => "Deleted fact-checks",
            Self::FreedSpace => "Freed space",
            Self::RestoredBackup => "Restored a backup",
        }
    }
}
