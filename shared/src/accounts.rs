//! The JSON of invitations and passwords.

/// The page that a reset link opens. Its secret follows a `#`, so that it reaches no server's log.
pub const RESET_PATH: &str = "/sign-in/reset";

wire_types! {
    /// One that has been neither used nor revoked, and has not expired.
    pub struct Invitation {
        pub id: String,
        /// Whom it is for, if its maker said.
        pub invitee: Option<String>,
        /// Empty for one that was made before makers were recorded.
        pub created_by: String,
        pub expires: String,
    }

    pub struct InvitationList {
        pub invitations: Vec<Invitation>,
    }

    pub struct PasswordChange {
        pub current_password: String,
        pub new_password: String,
    }

    pub struct PasswordReset {
        /// The secret of a reset link.
        pub secret: String,
        pub new_password: String,
    }
}
